"""Makes the GPU's part of Dask's Profile page plain to see: its own colours, names and a caption."""

from __future__ import annotations

from typing import Any

from ._trees import KIND

NAMES = "cuflame-names"
CAPTION = (
    "Orange and red: time on the GPU, by task, down to each kernel or copy. The rest is time on the host."
)
# Dask's own are from viridis, which has no orange or red.
COLOURS = {"root": "#f58231", "task": "#ffa94d", "kernel": "#ff7b72", "copy": "#f4a6b7", "memset": "#f4a6b7"}
FRAME_COLOUR = "#ffe0bd"

# The page can be zoomed and resized, so only the browser knows how much of a name fits.
FIT_NAMES = """
const {left, right} = source.data, {x_range: x, y_range: y} = figure
const view = Bokeh.index.find_one(figure), box = view?.frame.bbox
if (!box || box.height / (y.end - y.start) < 7) return Array.from(xs, () => "")
return Array.from(xs, (name, i) => {
  const pixels = (Math.min(right[i], x.end) - Math.max(left[i], x.start)) / (x.end - x.start) * box.width
  const room = Math.floor((pixels - 6) / 6.2)
  return name.length <= room ? name : room < 4 ? "" : name.slice(0, room - 1) + "\\u2026"
})
"""
PLACE_NAMES = "return Array.from(xs, (left) => Math.max(left, figure.x_range.start || 0))"
SHOW_CAPTION = 'title.text = source.data.gpu_name.some(Boolean) ? caption : ""'


def colour_boxes(data: dict[str, Any]) -> None:
    kinds = [state["description"].get(KIND) for state in data["states"]]
    data["color"] = [
        COLOURS.get(kind, FRAME_COLOUR) if kind else own for kind, own in zip(kinds, data["color"])
    ]
    data["gpu_name"] = [
        f"{name}  {time}" if kind in ("root", "task") else name if kind else ""
        for kind, name, time in zip(kinds, data["name"], data["time"])
    ]


def name_boxes(figure: Any, source: Any) -> None:
    from bokeh.core.properties import value
    from bokeh.models import CustomJS, CustomJSTransform, HoverTool, TapTool
    from bokeh.models.annotations import Title
    from bokeh.transform import dodge, transform

    if figure.select(name=NAMES):  # a scheduler and its workers may share a process
        return
    for tool in (*figure.select(type=HoverTool), *figure.select(type=TapTool)):
        tool.renderers = list(figure.renderers)
    figure.x_range.renderers = figure.y_range.renderers = list(figure.renderers)
    known = {"figure": figure, "source": source}
    names = figure.text(
        x=transform("left", CustomJSTransform(args=known, v_func=PLACE_NAMES)),
        y=dodge("bottom", 0.5),
        text=transform("gpu_name", CustomJSTransform(args=known, v_func=FIT_NAMES)),
        x_offset=4,
        text_baseline="middle",
        text_color="black",
        text_font=value("monospace"),
        text_font_size="10px",
        source=source,
        name=NAMES,
    )
    names.selection_glyph = names.nonselection_glyph = None
    refit = CustomJS(args=known, code="source.change.emit()")
    for model, attribute in ((figure, "inner_width"), (figure.x_range, "end"), (figure.y_range, "end")):
        model.js_on_change(attribute, refit)
    title = Title(text=CAPTION if any(source.data["gpu_name"]) else "", text_color="#c2540a")
    figure.add_layout(title, "above")
    shown = {"source": source, "title": title, "caption": CAPTION}
    source.js_on_change("change", CustomJS(args=shown, code=SHOW_CAPTION))
