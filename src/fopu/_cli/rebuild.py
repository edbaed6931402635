"""`fopu rebuild`: make a service's model forget what was deleted."""

from fopu._cli.printing import say
from fopu._cli.serve import DEFAULT_DATA, Data, Database, require_server


def rebuild(data: Data = DEFAULT_DATA, database: Database = None) -> None:
    """Retrain a service's model from the posts that it still holds.

    Posts that were deleted or have expired leave no trace in the new version. The service may
    be running or stopped.
    """
    require_server()
    from fopu._service.rebuild import rebuild
    from fopu._service.settings import Settings

    version = rebuild(Settings(data, database))
    say(f"Version {version.number} was rebuilt. It has learned {version.summary['rows']:,} posts.")
    if version.held:
        say(f"The guard held it back. {version.held}")
