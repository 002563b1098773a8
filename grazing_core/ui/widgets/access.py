"""Who gets into the dashboard, and which of this computer's folders they can reach from it."""

import os
import sys
from pathlib import Path

import streamlit as st

from grazing_core.errors import InputError
from grazing_core.resources import DATA, IN_CHECKOUT
from grazing_core.ui.widgets.text import plain


def home() -> Path:
    """Where the demo and the projects made in the browser are kept."""
    usual = DATA / "projects" if IN_CHECKOUT else Path.home() / "grazing-projects"
    return _folder(os.environ.get("GRAZING_HOME", str(usual)))


def demo_path() -> Path:
    return home() / "demo"


def starting_project() -> Path | None:
    given = (
        sys.argv[1] if sys.argv[0].endswith("app.py") and sys.argv[1:] else os.environ.get("GRAZING_PROJECT")
    )
    return _folder(given) if given else None


def allowed_path(typed: str) -> Path:
    """A visitor's path, if it lies in the projects' home, the starting project or an allowed folder.

    The refusal is the same whether or not anything is there.
    """
    allowed = filter(None, os.environ.get("GRAZING_ALLOW", "").split(os.pathsep))
    folders = [home(), *filter(None, [starting_project()]), DATA / "examples", *map(_folder, allowed)]
    path = Path(os.path.expanduser(typed.strip().strip('"').replace("\0", "")))  # noqa: PTH111 - it never raises
    # Merely resolving a path on another computer's share would sign in there.
    if path.drive.casefold() in {"", *(folder.drive.casefold() for folder in folders)}:
        path = path.resolve()
        if any(path.is_relative_to(folder) for folder in folders):
            return path
    raise InputError(
        f"The dashboard opens only what lies in {home()}, or in a folder allowed when it was started. "
        "Upload the file or move it there, or see “Who gets in” in the manual."
    )


def require_sign_in() -> None:
    """Where Streamlit's log-in is configured, stop here unless the visitor is signed in and admitted."""
    if not _has_sign_in():
        return
    if not st.user.is_logged_in:
        st.title("Grazing Monitor", anchor=False)
        st.write("Sign in to see the projects on this dashboard.")
        st.button("Sign in", type="primary", on_click=st.login)
        st.stop()
    st.sidebar.button(f"Sign out {plain(visitor())}", type="tertiary", on_click=st.logout)
    if not _is_admitted():
        st.title("Grazing Monitor", anchor=False)
        st.error("Your account has no access. Ask whoever runs this dashboard to add your e-mail address.")
        st.stop()


def visitor() -> str:
    """The name of who is signed in. Empty without a log-in."""
    if not (_has_sign_in() and st.user.is_logged_in):
        return ""
    return str(st.user.get("name") or st.user.get("email") or st.user.get("sub"))


def _has_sign_in() -> bool:
    return st.secrets.load_if_toml_exists() and "auth" in st.secrets


def _is_admitted() -> bool:
    """A public provider signs in anyone, so a list is required: of addresses, @domains or *."""
    admitted = st.secrets.get("admitted", [])
    names = {name.casefold() for name in ([admitted] if isinstance(admitted, str) else admitted)}
    email = str(st.user.get("email", "")).casefold() if st.user.get("email_verified", True) else ""
    return "*" in names or (bool(email) and not names.isdisjoint({email, f"@{email.rpartition('@')[2]}"}))


def _folder(text: str) -> Path:
    return Path(text).expanduser().resolve()
