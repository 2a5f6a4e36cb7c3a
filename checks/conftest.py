import pytest


@pytest.fixture(scope="session")
def audit(request):
    """The audit, played once. For statements alone, it gathers just their evidence."""
    # Imported here, because xdist starts no worker until its first process has loaded this file.
    from checks.papers import audit_in_this_process

    users = [item for item in request.session.items if "audit" in item.fixturenames]
    selected = [getattr(item, "callspec", None) and item.callspec.params.get("statement") for item in users]
    return audit_in_this_process(selected if all(selected) else None)


@pytest.fixture
def short_tries(monkeypatch):
    """Shorten the probes' tries, since a fault is blamed only after all of them."""
    for name, episodes in (("_SHORT", 400), ("_LONGER", 800), ("_LONGEST", 1600)):
        monkeypatch.setattr(f"rposat.running.probes.{name}", episodes)
