"""Controls that redraw a chart or a strip."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import ipywidgets
import traitlets
from IPython.utils.capture import capture_output

from course_lib.visuals.figure import Chart
from course_lib.visuals.html import Html, paragraph

_NOTICE = "Run this cell in JupyterLab to get the controls."
# A whole number, with or without marks between its thousands: 32768, 32,768, 32 768, 32.768.
_WHOLE_NUMBER = re.compile(r"[-+]?(\d{1,18}|\d{1,3}([,. '_]\d{3}){1,5})")


def slider(value: int, low: int, high: int, step: int = 1) -> Any:
    return ipywidgets.IntSlider(
        value, min=low, max=high, step=step, continuous_update=False, readout_format=",d"
    )


def explore(draw: Callable[..., Chart | Html], **controls: Any) -> Any:
    """Show `draw(**values)` below its controls, and draw it again whenever one changes.

    A control is a widget such as `slider(...)`, or a shorthand: a bool for a tick box, a string
    for a text box, a list for a menu.
    """
    widgets = {name: _control(name, control) for name, control in controls.items()}
    picture = ipywidgets.HTML()

    def redraw(_change: object = None) -> None:
        picture.value = as_html(draw(**{name: widget.value for name, widget in widgets.items()}))

    def redraw_or_explain(_change: object) -> None:
        # What a callback raises or shows goes to a log that the learner never sees.
        with capture_output(stderr=False) as shown:
            try:
                redraw()
            except Exception as error:
                picture.value = paragraph(f"{type(error).__name__}: {error}").html
        notices = [output.data.get("text/html", "") for output in shown.outputs]
        notices += [paragraph(shown.stdout).html] if shown.stdout else []
        picture.value = "".join([*notices, picture.value])

    redraw()
    for widget in widgets.values():
        widget.observe(redraw_or_explain, "value")
    return Explorer([*widgets.values(), picture])


class Explorer(ipywidgets.VBox):  # type: ignore[misc]
    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """The controls end with the kernel. A saved notebook shows the picture in their place."""
        still = self.children[-1].value + paragraph(_NOTICE).html
        return {**super()._repr_mimebundle_(**options), "text/plain": _NOTICE, "text/html": still}


class _SliderWithBox(ipywidgets.HBox):  # type: ignore[misc]
    """A slider's own box stops reading at a comma, and takes 32,768 for 32. This one does not."""

    value = traitlets.Int()

    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._box = ipywidgets.Text(
            f"{handle.value:,}", continuous_update=False, tooltip=handle.description
        )
        self._box.layout.width = "80px"
        handle.readout, handle.layout.width, handle.layout.max_width = False, "auto", None
        handle.layout.flex = "1"
        super().__init__([handle, self._box], layout={"width": "560px", "max_width": "95%"})
        traitlets.link((handle, "value"), (self, "value"))
        handle.observe(self._show, "value")
        self._box.observe(self._read, "value")

    def _show(self, _change: object = None) -> None:
        self._box.value = f"{self._handle.value:,}"

    def _read(self, _change: object) -> None:
        typed = unicodedata.normalize("NFKC", self._box.value).strip()
        if _WHOLE_NUMBER.fullmatch(typed):
            self._handle.value = int(re.sub(r"[^-\d]", "", typed))  # It keeps within its range.
        self._show()


def _control(name: str, control: Any) -> Any:
    if isinstance(control, bool):
        control = ipywidgets.Checkbox(control)
    elif isinstance(control, str):
        control = ipywidgets.Textarea(control, rows=3)
    elif isinstance(control, list):
        control = ipywidgets.Dropdown(options=control)
    control.description = control.description or name.replace("_", " ")
    control.style.description_width = "130px"
    control.layout.width = "560px"
    control.layout.max_width = "95%"
    return _SliderWithBox(control) if isinstance(control, ipywidgets.IntSlider) else control


def as_html(picture: Chart | Html) -> str:
    if isinstance(picture, Html):
        return f'<div class="jp-RenderedHTMLCommon">{picture.html}</div>'
    return picture._repr_html_()
