import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from bot.config.settings import Settings
from bot.github.api.app import App
from bot.github.api.errors import RefusedError
from bot.support.errors import VerdictError
from tests.fake_github.server import private_key_pem

MINT = "POST .*/access_tokens"


async def test_tokens_are_narrowed_to_one_repository_and_one_purpose(app, github, issue, thread_of):
    await thread_of(issue)
    clone_token = await app.clone_token(github.installation_id, issue.repository.id)

    api, clone = github.tokens[github.calls_to("/issues/1")[0].token], github.tokens[clone_token]
    assert api.permissions == {"issues": "write", "contents": "read", "pull_requests": "read"}
    assert clone.permissions == {"contents": "read"}
    assert api.repository_ids == clone.repository_ids == [issue.repository.id]


async def test_a_token_is_reused(github, issue, thread_of):
    await thread_of(issue)
    await thread_of(issue)
    assert len(github.calls_to(MINT)) == 1


async def test_a_token_is_renewed_before_it_expires(github, issue, thread_of):
    github.token_seconds = 300
    await thread_of(issue)
    reads = github.calls_to("GET /repos")
    assert [call.status for call in reads] == [200, 200]
    assert reads[0].token != reads[1].token


async def test_a_rejected_token_is_replaced(github, issue, thread_of):
    await thread_of(issue)
    github.expire_tokens()
    assert (await thread_of(issue)).issue.title == issue.title
    assert len(github.calls_to(MINT)) == 2


async def test_an_installation_without_pull_request_access_still_works(github, issue, thread_of):
    del github.permissions["pull_requests"]
    await thread_of(issue)
    assert [grant.permissions for grant in github.tokens.values()] == [
        {"issues": "write", "contents": "read"}
    ]


async def test_an_installation_that_cannot_write_issues_is_refused(github, issue, thread_of):
    github.permissions["issues"] = "read"
    with pytest.raises(RefusedError, match="not granted"):
        await thread_of(issue)


async def test_the_login_is_asked_for_once(app, github):
    assert [await app.login(), await app.login()] == ["verdict-test[bot]"] * 2
    assert len(github.calls) == 1


async def test_a_wrong_app_id_names_the_settings(settings):
    with pytest.raises(RefusedError, match=r"401.*VERDICT_APP_ID"):
        await App(settings.model_copy(update={"app_id": "8"})).login()


@pytest.mark.usefixtures("settings")
async def test_the_key_may_be_a_path_or_one_line(github, tmp_path):
    (tmp_path / "key.pem").write_text(private_key_pem())
    for key in (str(tmp_path / "key.pem"), private_key_pem().replace("\n", "\\n")):
        assert await App(Settings.load(private_key=key)).login() == github.bot


def _not_rsa():
    key = ed25519.Ed25519PrivateKey.generate()
    form = serialization.PrivateFormat.PKCS8
    return key.private_bytes(
        serialization.Encoding.PEM, form, serialization.NoEncryption()
    ).decode()


@pytest.mark.parametrize(
    ("key", "complaint"),
    [
        pytest.param(None, "is not set", id="missing"),
        pytest.param("no-such-file.pem", "nor the path of a readable file", id="no file"),
        pytest.param("MIIE" * 400, "nor the path of a readable file", id="no header"),
        pytest.param("-----BEGIN RSA PRIVATE KEY-----\nMIIE", "not an unencrypted RSA", id="cut"),
        pytest.param(_not_rsa(), "not an unencrypted RSA", id="another kind"),
    ],
)
def test_a_wrong_key_is_named_and_never_shown(key, complaint):
    with pytest.raises(VerdictError, match=f"VERDICT_PRIVATE_KEY .*{complaint}") as caught:
        App(Settings.load(app_id="7", private_key=key))
    assert str(key) not in str(caught.value)


def test_the_app_id_is_required():
    with pytest.raises(VerdictError, match="VERDICT_APP_ID is not set"):
        App(Settings.load(private_key=private_key_pem()))


@pytest.mark.parametrize(("seconds_left", "tokens"), [(3600, 1), (1800, 2)])
async def test_a_job_gets_a_clone_token_that_outlasts_it(app, github, issue, seconds_left, tokens):
    github.token_seconds = seconds_left
    scope = github.installation_id, issue.repository.id
    assert len({await app.clone_token(*scope), await app.clone_token(*scope)}) == tokens
