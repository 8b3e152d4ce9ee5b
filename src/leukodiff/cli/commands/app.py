"""`leukodiff app`."""

from pathlib import Path
from typing import Annotated

import typer

from leukodiff.cli.terminal import say


def command(
    folder: Annotated[
        Path | None,
        typer.Argument(help="Where the specimens are kept.", show_default="leukodiff, in your documents"),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="The port to listen on; 0 takes any.", show_default="8741 if it is free"),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in the browser.")] = True,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Let phones and other machines connect, at this address.")
    ] = None,
    shortcut: Annotated[
        bool, typer.Option("--shortcut", help="Only put a shortcut on the desktop, which starts the app like this.")
    ] = False,
) -> None:
    """Do the whole day's work in a browser, from a new specimen or the live camera to a signed report."""
    import threading
    import webbrowser

    from leukodiff.app.desktop import make_shortcut, usual_folder
    from leukodiff.app.server import App, start_options

    folder = folder or usual_folder()
    if shortcut:
        say(f"Double-click {make_shortcut(start_options(folder, host, port))} to start leukodiff.")
        return
    app = App(folder, host, port)
    typer.echo(app.link)
    if not app.is_private:
        say("Other machines can connect, and the connection is not encrypted. Use a trusted network.", err=True)
    say(f"The specimens are kept in {app.desk.root}.", err=True)
    say("Keep this window open while you work. To stop, close it or press Ctrl-C.", err=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=[app.own_link], daemon=True).start()  # some browsers block
    app.run()
