"""Runs the code that paws sends as JSON lines, and marks the end of each run in the output."""

import sys

# A json.py that somebody left in the workspace must not stand in for the library's.
sys.path[:] = [folder for folder in sys.path if folder]

import ast
import importlib.machinery
import inspect
import itertools
import json
import linecache
import os
import signal
import traceback
import types
from typing import Any, List, NoReturn, Optional

MAX_FIGURES = 20  # in one run
MAX_FRAMES = 6  # of each exception
CELL = "<call "


class Figures:
    """Saves pyplot's figures on show() and after each run. As an import hook, it loads nothing itself."""

    def __init__(self, workspace: str) -> None:
        self.workspace = workspace
        self.saved = 0

    def find_spec(self, name: str, path: Any, target: Any = None) -> Optional[importlib.machinery.ModuleSpec]:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == "matplotlib.pyplot" else None
        if spec is None:
            return None
        loader: Any = spec.loader
        load = loader.exec_module

        def exec_module(module: types.ModuleType) -> None:
            load(module)
            setattr(module, "show", lambda *_, **__: self.save_all())

        loader.exec_module = exec_module
        return spec

    def save_all(self) -> None:
        pyplot = sys.modules.get("matplotlib.pyplot")
        if pyplot is None:
            return
        try:
            for number in pyplot.get_fignums():
                self.saved += 1
                if self.saved <= MAX_FIGURES:
                    print(f"[Figure saved as {self.save(pyplot.figure(number))}]")
                elif self.saved == MAX_FIGURES + 1:
                    print(f"[Only {MAX_FIGURES} figures are saved in one call; use savefig for more]")
        finally:
            pyplot.close("all")  # or one that cannot be drawn would fail every later run

    def save(self, figure: Any) -> str:
        os.makedirs(os.path.join(self.workspace, "figures"), exist_ok=True)
        for number in itertools.count(1):
            name = f"figures/figure-{number}.png"
            try:
                file = open(os.path.join(self.workspace, name), "xb")
            except FileExistsError:
                continue
            with file:
                try:
                    figure.savefig(file, format="png", bbox_inches="tight")
                except BaseException:
                    os.remove(file.name)
                    raise
            break
        return name


def print_error(error: BaseException) -> None:
    """Prints the user's frames and the one that raised, for the error and what led to it."""
    summary = traceback.TracebackException.from_exception(error)
    link: Optional[traceback.TracebackException] = summary
    while link is not None:
        frames: List[traceback.FrameSummary] = [f for f in link.stack if f.filename != "<string>"]
        own = [f for f in frames[:-1] if f.filename.startswith((CELL, WORKSPACE))]
        link.stack[:] = (own + frames[-1:])[-MAX_FRAMES:] if any(f.filename.startswith(CELL) for f in frames) else []
        link = link.__cause__ or link.__context__
    print("".join(summary.format()), end="", file=sys.__stderr__)


class Interpreter:
    """Holds the state that lasts from run to run."""

    def __init__(self) -> None:
        self.main = types.ModuleType("__main__")
        self.figures = Figures(WORKSPACE)
        self.interruptible = False
        self.loop: Any = None

    def interrupt(self, *_: Any) -> None:
        if self.interruptible:
            self.interruptible = False  # so that its handling is not interrupted in turn
            raise KeyboardInterrupt

    def evaluate(self, tree: Any, name: str, mode: str) -> Any:
        code = compile(tree, name, mode, flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        value = eval(code, self.main.__dict__)
        if not code.co_flags & inspect.CO_COROUTINE:
            return value
        import asyncio

        self.loop = self.loop or asyncio.new_event_loop()
        task = self.loop.create_task(value)
        try:
            return self.loop.run_until_complete(task)
        finally:
            task.cancel()  # if it was interrupted, it must not go on during the next run

    def execute(self, source: str, name: str) -> None:
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        tree = ast.parse(source, name)
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr):
            tree.body.pop()
        self.evaluate(tree, name, "exec")
        if isinstance(last, ast.Expr):
            value = self.evaluate(ast.Expression(last.value), name, "eval")
            if value is not None:
                self.main.__dict__["_"] = value
                print(repr(value))

    def run(self, source: str, name: str) -> None:
        signal.signal(signal.SIGINT, self.interrupt)
        importlib.invalidate_caches()  # files may have been written since the last run
        self.figures.saved = 0
        for step in (lambda: self.execute(source, name), self.figures.save_all):
            try:
                self.interruptible = True
                step()
                self.interruptible = False
            except BaseException as error:
                self.interruptible = False
                print_error(error)

    def serve(self, nonce: str) -> NoReturn:
        # The code gets no input, and can redirect its output without losing ours.
        orders, marks, pid = os.fdopen(os.dup(0), "rb"), os.dup(1), os.getpid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        sys.meta_path.insert(0, self.figures)
        sys.path.append("")
        sys.modules["__main__"] = self.main  # pickle looks for classes there
        for call in itertools.count(1):
            os.write(marks, f"\x1b]{nonce}\x07".encode())
            line = orders.readline()
            if not line:
                break
            sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
            self.run(json.loads(line), f"{CELL}{call}>")
            if os.getpid() != pid:  # the code has forked
                break
        os._exit(0)


WORKSPACE = os.getcwd()
DRIVER = sys.modules["__main__"]  # keeps these globals alive once the name is given away
Interpreter().serve(sys.argv.pop())
