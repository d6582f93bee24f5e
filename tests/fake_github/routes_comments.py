"""Deleting a comment."""

from aiohttp import web

from tests.fake_github.rest import R, Refusal, repository_of

routes = web.RouteTableDef()


@routes.delete(R + "/issues/comments/{comment_id}")
async def delete_comment(request):
    for issue in repository_of(request, "issues", "write").issues.values():
        for comment in issue.comments:
            if comment.id == int(request.match_info["comment_id"]):
                issue.comments.remove(comment)
                return web.Response(status=204)
    raise Refusal(404, "Not Found")
