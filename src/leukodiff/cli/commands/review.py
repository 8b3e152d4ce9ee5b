from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A counted specimen, or a folder of them.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes any that is free.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the browser.")] = True,
    images: Annotated[
        list[Path] | None,
        typer.Option(metavar="FOLDER", help="Where to look for pictures and slides that have moved. May be repeated."),
    ] = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but the default lets other machines connect.")
    ] = "127.0.0.1",
) -> None:
    """Review the doubtful cells in a browser, and sign the result."""
    import threading
    import webbrowser
    from contextlib import suppress

    from leukodiff.review.server import Server, review_app

    server = Server(review_app(folder, images or ()), host, port)
    typer.echo(server.link)
    if not server.is_private:
        typer.echo("Other machines can connect, and the connection is not encrypted. Use a trusted network.", err=True)
    typer.echo("Open the link to review. Each decision is saved at once. Press Ctrl-C to stop.", err=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=[server.link], daemon=True).start()  # some browsers block
    with suppress(KeyboardInterrupt):
        server.run()
