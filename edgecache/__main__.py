"""`python -m edgecache` is the `edgecache` command."""

from edgecache.pipelines.cli.entry_point import run_program

if __name__ == "__main__":
    run_program()
