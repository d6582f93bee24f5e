"""Daily caps, as a repository meets them."""

from bot.app import notices


async def test_a_repositorys_cap_is_told_once_and_to_a_maintainer_who_asks(bot, repository):
    bot.deploy_with(daily_runs_per_repository=2)
    bot.configure(repository, "budgets: {daily_runs: 50}")  # It can't raise the cap.
    issues = [await bot.open(repository, author=f"person{n}") for n in range(4)]
    await bot.work(repeat=2)
    told = notices.runs_capped("repository")
    assert [bot.said(each) and bot.said(each).notice for each in issues] == ["", "", told, None]
    await bot.comment(issues[3], "maintainer", "/triage")
    await bot.work()
    assert (bot.said(issues[3]).notice, bot.said(issues[3]).verdict) == (told, None)


async def test_an_authors_cap_spares_maintainers_and_other_authors(bot, repository):
    bot.deploy_with(daily_runs_per_author=1)
    bot.configure(repository, "budgets: {daily_runs: 4}")
    authors = ["eager", "eager", "eager", "maintainer", "maintainer", "other", "late"]
    issues = [await bot.open(repository, title=author, author=author) for author in authors]
    await bot.work()
    assert [run["issue"].title for run in bot.runs] == ["eager", *authors[3:6]]
    assert bot.said(issues[1]).notice == notices.runs_capped("author")
    assert bot.said(issues[2]) is None


async def test_the_model_gets_what_is_left_and_then_runs_go_on_without_it(bot, repository):
    bot.deploy_with(model="scripted", model_max_usd=2.0, daily_usd_per_author=2.5)
    bot.finds |= {"appendix": {"cost": {"usd": 1.25}}}
    issues = [await bot.open(repository, labels=["bug"]) for _ in range(4)]
    await bot.work()
    given = [run["settings"].model and run["settings"].model_max_usd for run in bot.runs]
    assert given == [2, 1.25, None, None]
    told = notices.spend_capped("author")
    assert [bot.said(issue).notice for issue in issues] == ["", "", told, ""]
