"""Saving what a widget shows as PNG or SVG."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QBuffer, QPoint, QRectF
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsView, QWidget

from ...engines.files import write_whole
from .. import theme
from .dialogs import ask_save_path, reporting_errors

PICTURE_TYPES = {".png": "PNG image", ".svg": "SVG drawing"}
_PNG_SCALE = 2


def save_picture(widget: QWidget, path: Path) -> None:
    """Write the widget as it looks now; the path's suffix chooses the format."""
    save_painting(widget, QRectF(widget.rect()), lambda painter: _render(widget, painter), path)


def save_painting(widget: QWidget, bounds: QRectF, paint: Callable[[QPainter], object], path: Path) -> None:
    """Write what `paint` draws within `bounds`, for a picture larger than the widget that shows it."""
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    size = bounds.size().toSize()
    if path.suffix.lower() == ".svg":
        # pyqtgraph's own SVG exporter crashes on current PySide6.
        device = QSvgGenerator()
        device.setOutputDevice(buffer)
        device.setResolution(widget.logicalDpiX())
        device.setSize(size)
        device.setViewBox(QRectF(0, 0, size.width(), size.height()))
    else:
        device = QImage(size * _PNG_SCALE, QImage.Format.Format_RGB32)
        device.setDevicePixelRatio(_PNG_SCALE)
    with QPainter(device) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(-bounds.topLeft())
        painter.fillRect(bounds, theme.colour("surface"))
        paint(painter)
    if isinstance(device, QImage):
        device.save(buffer, "PNG")  # pyright: ignore[reportCallIssue, reportArgumentType]
    write_whole(path, bytes(buffer.data().data()))


def ask_and_save_picture(widget: QWidget, name: str) -> None:
    """Ask where, suggesting `name`, and save."""
    if path := ask_save_path(widget, "Save picture", name, PICTURE_TYPES):
        with reporting_errors(widget, "The picture was not saved"):
            save_picture(widget, path)


def _render(widget: QWidget, painter: QPainter) -> None:
    if isinstance(widget, QGraphicsView):
        QGraphicsView.render(widget, painter, QRectF(widget.rect()), widget.viewport().rect())
    else:
        widget.render(painter, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
