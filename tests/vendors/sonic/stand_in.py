"""A stand-in for SONiC's own commands. A JSON file takes the place of its Redis databases."""

import fnmatch
import json
import shutil
import sys
from pathlib import Path

ETC = Path("/etc/sonic")
DATABASE = Path("/run/config_db.json")


def apply_patch(file):
    database, patch = json.loads(DATABASE.read_text()), json.loads(Path(file).read_text())
    for step in patch:
        *above, last = (part.replace("~1", "/").replace("~0", "~") for part in step["path"].split("/")[1:])
        parent = database
        for part in above:
            parent = parent[part]
        if step["op"] != "add":
            del parent[last]
        if step["op"] != "remove":
            parent[last] = step["value"]
    if not all(database.values()):
        sys.exit("Error: Given patch is not valid because it will result in empty tables")
    refused = database.pop("BOGUS", None)
    DATABASE.write_text(json.dumps(database))
    if refused:  # SONiC applies a patch in steps, and does not undo those before a failure
        sys.exit(f"Failed to apply patch\nError: no model for BOGUS in {json.dumps(patch)}")


def config(action, argument):
    checkpoint = ETC / "checkpoints" / f"{Path(argument).name}.cp.json"
    if action == "apply-patch":
        apply_patch(argument)
    elif action == "checkpoint":
        shutil.copy(DATABASE, checkpoint)
    elif action == "rollback":
        shutil.copy(checkpoint, DATABASE)
    elif action == "delete-checkpoint":
        checkpoint.unlink()
    else:
        assert (action, argument) == ("save", "-y")
        shutil.copy(DATABASE, ETC / "config_db.json")


def dump(name, pattern):
    keys = json.loads((ETC / "state.json").read_text())[name]
    print(json.dumps({key: {"type": "hash", "value": keys[key]} for key in fnmatch.filter(keys, pattern)}))


if __name__ == "__main__":
    command, arguments = Path(sys.argv[0]).name, sys.argv[1:]
    if command == "config":
        config(*arguments)
    elif command == "sonic-cfggen":
        print(DATABASE.read_text())
    elif command == "sonic-db-dump":
        dump(*arguments[1::2])
    else:
        print("SERIAL-1")
