"""What an action has to say. It stays until the visitor dismisses it, acts again or leaves the page.

A message stands under the button that caused it, for as long as that button would do the same again.
Where the action took its button away, the message stands at the top of the page.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NoReturn

import streamlit as st

from grazing_core.errors import InputError
from grazing_core.result import Result
from grazing_core.ui.widgets.text import in_page_words

Kind = Literal["success", "info", "error"]
_MESSAGES, _TOP = "messages", "top of the page"


@dataclass
class Message:
    """`action` is the button, with all that it was asked to do. `page` is set once the message is shown."""

    kind: Kind
    text: str
    notes: Sequence[str] = ()
    action: Hashable = None
    page: str = ""
    under_button: bool = False

    def show(self) -> None:
        with st.container():
            getattr(st, self.kind)(in_page_words(self.text))
            show_notes(self.notes)


@contextmanager
def errors_in_place() -> Iterator[None]:
    """Show a refusal where its controls are, and let the rest of the page go on."""
    try:
        yield
    except (InputError, OSError) as error:
        st.error(in_page_words(error))


def show_notes(notes: Sequence[str]) -> None:
    for note in notes:
        st.caption(in_page_words(note))


def announce(result: Result) -> NoReturn:
    """Run the page again, with the result at its top."""
    dismiss()
    post(Message("success", result.summary, result.notes))
    st.rerun()


def post(message: Message) -> None:
    _messages().append(message)


def dismiss() -> None:
    _messages().clear()


def show_news(page: str) -> None:
    """The messages that no button has claimed. Their place is always taken, so that nothing below moves."""
    messages = _messages()
    messages[:] = [message for message in messages if message.page in ("", page)]
    top, places = st.container(key="news"), {}
    for number, message in enumerate(message for message in messages if not message.under_button):
        place = top.empty()
        if not message.page:
            message.page, places[message.action] = page, place
        with place.container(horizontal=True):
            message.show()
            st.button("Dismiss", f"dismiss {number}", type="tertiary", on_click=dismiss)
    st.session_state[_TOP] = places


def show_own(action: Hashable) -> None:
    """Under a button: its message, which leaves the top of the page if it has only just come."""
    for message in _messages():
        if message.action == action:
            if place := st.session_state.get(_TOP, {}).pop(action, None):
                place.empty()
            if place or not message.page:  # A page that could not open has no top.
                message.under_button = True
            if message.under_button:
                message.show()


def _messages() -> list[Message]:
    return st.session_state.setdefault(_MESSAGES, [])
