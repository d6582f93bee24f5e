"""The daily caps, which the App's runs and a sweep's count against together."""

from bot.config.options import RepositoryConfig
from bot.config.settings import Settings
from bot.store.usage import Cap, Grant, Scope


def daily_caps(settings: Settings, config: RepositoryConfig) -> dict[Scope, Cap]:
    runs, usd = settings.daily_runs_per_repository, settings.daily_usd_per_repository
    own = config.budgets
    return {
        "repository": Cap(
            runs if own.daily_runs is None else min(runs, own.daily_runs),
            usd if own.daily_usd is None else min(usd, own.daily_usd),
        ),
        "author": Cap(settings.daily_runs_per_author, settings.daily_usd_per_author),
    }


def limited_to(grant: Grant, settings: Settings) -> Settings:
    """The settings of a run that may spend no more than it was granted."""
    return settings.model_copy(
        update={"model_max_usd": grant.usd} if grant.usd else {"model": None}
    )
