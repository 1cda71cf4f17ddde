"""A stand-in for SONiC's own commands. A JSON file takes the place of its Redis databases."""

import fnmatch
import json
import sys
from pathlib import Path

ETC = Path("/etc/sonic")
DATABASE = Path("/run/config_db.json")
FLAPS = Path("/run/flaps")
SYSLOG = Path("/run/syslog")
OF_A_PORT = ("BUFFER_PG", "BUFFER_QUEUE", "PORT_QOS_MAP", "QUEUE")


def read():
    return json.loads(DATABASE.read_text())


def store(database):
    """Does the work of SONiC's traditional buffer manager, which writes to the same database."""
    pools = database.get("BUFFER_POOL", {})
    running = "ingress_lossless_pool" in pools and not Path("/run/no-buffermgrd").exists()
    for lengths in database.get("CABLE_LENGTH", {}).values() if running else ():
        for port, length in lengths.items():
            if priority := database.get("PORT_QOS_MAP", {}).get(port, {}).get("pfc_enable"):
                profile = f"pg_lossless_{database['PORT'][port]['speed']}_{length}_profile"
                database["BUFFER_PROFILE"][profile] = {"pool": "ingress_lossless_pool", "size": "1"}
                database.setdefault("BUFFER_PG", {})[f"{port}|{priority}"] = {"profile": profile}
    DATABASE.write_text(json.dumps(database))


def update(database):
    """As SONiC's config updater does, it refuses PFC_WD and shuts a port while its queues change."""
    old = read()
    if old.get("PFC_WD") != database.get("PFC_WD"):
        sys.exit("Error: Modification of PFC_WD table is illegal")
    named = [port for lengths in database.get("CABLE_LENGTH", {}).values() for port in lengths]
    named += [key.partition("|")[0] for name in (*OF_A_PORT, "PFC_WD") for key in database.get(name, {})]
    if set(named) - {"GLOBAL", *database["PORT"]}:
        sys.exit("Error: Data Loading Failed: Invalid leafref value")
    for name in OF_A_PORT:
        before, after = old.get(name, {}), database.get(name, {})
        with FLAPS.open("a") as flaps:
            flaps.writelines(f"{key}\n" for key in {*before, *after} if before.get(key) != after.get(key))
    store(database)


def redis(name, command, key, *words):
    assert name == "CONFIG_DB"
    database, (table, _, key) = read(), key.partition("|")
    entry = database.setdefault(table, {}).setdefault(key, {})
    if command == "HSET":
        entry.update(zip(words[::2], words[1::2], strict=True))
    for field in {"HSET": (), "HDEL": words, "DEL": list(entry)}[command]:
        del entry[field]
    if not entry:
        del database[table][key]
    store({name: table for name, table in database.items() if table})


def log(text):
    with SYSLOG.open("a") as file:
        print(text, file=file)


def merge(file):
    database = read()
    for name, entries in json.loads(Path(file).read_text()).items():
        table = database.setdefault(name, {})
        for key, entry in entries.items():
            if entry is None:
                del table[key]
            else:
                table.setdefault(key, {}).update(entry)
    store({name: table for name, table in database.items() if table})


def apply_patch(file):
    database, patch = read(), json.loads(Path(file).read_text())
    log(patch)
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
    update(database)
    if refused:  # SONiC applies a patch in steps, and does not undo those before a failure
        sys.exit(f"Failed to apply patch\nError: no model for BOGUS beside {database.get('SNMP_COMMUNITY')}")


def config(action, argument):
    checkpoint = ETC / "checkpoints" / f"{Path(argument).name}.cp.json"
    if action == "apply-patch":
        apply_patch(argument)
    elif action == "checkpoint":
        checkpoint.write_text(DATABASE.read_text())
    elif action == "rollback":
        wanted = json.loads(checkpoint.read_text())
        log({name: table for name, table in wanted.items() if table != read().get(name)})
        update(wanted)
    elif action == "delete-checkpoint":
        checkpoint.unlink()
    else:
        assert (action, argument) == ("save", "-y")
        (ETC / "config_db.json").write_text(DATABASE.read_text())


def dump(name, pattern):
    keys = json.loads((ETC / "state.json").read_text()).get(name, {})
    for table in ("ACL_TABLE", "ACL_RULE") if name == "STATE_DB" else ():
        status = "Inactive" if Path("/run/tcam-full").exists() else "Active"
        keys |= {f"{table}_TABLE|{key}": {"status": status} for key in read().get(table, {})}
    print(json.dumps({key: {"type": "hash", "value": keys[key]} for key in fnmatch.filter(keys, pattern)}))


if __name__ == "__main__":
    command, arguments = Path(sys.argv[0]).name, sys.argv[1:]
    if command == "config":
        config(*arguments)
    elif command == "systemctl":
        log(" ".join(arguments))
    elif "--write-to-db" in arguments:
        merge(arguments[-1])
    elif command == "sonic-cfggen":
        print(DATABASE.read_text())
    elif command == "sonic-db-cli":
        redis(*arguments)
    elif command == "sonic-db-dump":
        dump(*arguments[1::2])
    else:
        print("SERIAL-1")
