"""Every block's YAML: compiled by grcc for each of its choices, built, and its callbacks called."""

import re

import pytest
import yaml
from live_support import run_until

from support import ROOT

BLOCKS = {
    block["id"]: block
    for block in (yaml.safe_load(path.read_text()) for path in sorted((ROOT / "grc").glob("*.block.yml")))
}
SAMPLE = ROOT / "examples" / "short_range.sigmf-meta"


def node(name, block_id, **parameters):
    return {"name": name, "id": block_id, "parameters": parameters, "states": {"state": "enabled"}}


def settings_to_try(block, folder):
    """The defaults, then each other choice."""
    parameters = block.get("parameters", [])
    base = {}
    for each in parameters:
        if each["dtype"] == "file_open" and "default" not in each:
            base[each["id"]] = str(SAMPLE)
        elif each["dtype"] == "file_save":
            base[each["id"]] = str(folder / f"{block['id']}.out")
        elif each["id"] == "plan":
            base["plan"] = str(folder / "plan.csv")
        elif each["id"] == "noise_db":
            base["noise_db"] = "-60"
    yield base
    if block["id"] == "specsense_detector":
        yield base  # One for each choice of the features block
    for each in parameters:
        if each["dtype"] == "enum":
            others = [option for option in each["options"] if str(option) != str(each.get("default"))]
            yield from (base | {each["id"]: str(option)} for option in others)


def terminations(name, block):
    """The ports that must be connected."""
    for direction in ("inputs", "outputs"):
        streams = 0
        for index, port in enumerate(block.get(direction, [])):
            is_message = port.get("domain") == "message"
            key = port["id"] if is_message else str(streams)
            streams += not is_message
            if port.get("optional") is not True and port.get("label") != "planes":
                yield direction, f"{name}_{direction}_{index}", key, port


def flowgraph_of_every_block(folder):
    nodes, connections = [node("samp_rate", "variable", value="1e6")], []
    for block_id, block in BLOCKS.items():
        for index, settings in enumerate(settings_to_try(block, folder)):
            name = f"{block_id}_{index}"
            for each in block.get("parameters", []):  # Callbacks are made only for variables
                if each["dtype"] in ("real", "float") and not index and each.get("default") != "samp_rate":
                    variable = f"{name}_{each['id']}"
                    nodes.append(
                        node(variable, "variable", value=settings.get(each["id"], str(each["default"])))
                    )
                    settings = settings | {each["id"]: variable}
            nodes.append(node(name, block_id, **settings))
            for direction, other, key, port in terminations(name, block):
                other_node, other_key = termination(other, direction, port, block, settings)
                nodes.append(other_node)
                ends = [[other, other_key], [name, key]]
                connections.append(
                    [item for end in ends[:: 1 if direction == "inputs" else -1] for item in end]
                )
    # The size of planes depends on the model, so only its counterpart fits.
    connections += [[f"specsense_features_{i}", "0", f"specsense_detector_{i}", "0"] for i in (0, 1)]
    options = {"id": "every_block", "generate_options": "qt_gui"}
    return {
        "options": {"parameters": options, "states": {"state": "enabled"}},
        "blocks": nodes,
        "connections": connections,
        "metadata": {"file_format": 1},
    }


def termination(name, direction, port, block, settings):
    if port.get("domain") == "message":
        ends = {"inputs": ("blocks_message_strobe", "strobe"), "outputs": ("blocks_message_debug", "print")}
        return node(name, ends[direction][0]), ends[direction][1]
    values = {each["id"]: str(each.get("default")) for each in block["parameters"]} | settings
    vlen = re.sub(r"[a-z_]+", lambda match: values[match[0]], str(port.get("vlen", 1)).strip("${} "))
    dtype = port["dtype"]
    if "$" in dtype:
        dtype, vlen = {"cf32": ("complex", "1"), "ci16": ("short", "2")}.get(values["format"], ("byte", "2"))
    null = "blocks_null_source" if direction == "inputs" else "blocks_null_sink"
    return node(name, null, type=dtype, vlen=vlen), "0"


def test_every_block_compiles_builds_and_takes_its_callbacks(grcc, build, tmp_path):
    (tmp_path / "plan.csv").write_text("name,center,width\nA,100e6,200e3\n")
    (tmp_path / "every_block.grc").write_text(yaml.safe_dump(flowgraph_of_every_block(tmp_path)))
    top = build(grcc([tmp_path / "every_block.grc"]), "every_block")
    assert all(hasattr(top, f"{block_id}_0") for block_id in BLOCKS)
    for name in dir(type(top)):
        if name.startswith(("set_specsense_", "set_samp_rate")):
            getattr(top, name)(getattr(top, name.removeprefix("set_")))
    top.set_specsense_channel_picker_0_min_idle(7)
    assert top.specsense_channel_picker_0.choice.rules.min_idle_s == 7


@pytest.mark.parametrize("block_id", BLOCKS)
def test_each_block_is_documented_and_checked(block_id):
    block = BLOCKS[block_id]
    assert block["category"] == "[Spectrum Sensing]" and block["asserts"]
    assert len(block["documentation"]) > 60
    assert f"`{block_id.removeprefix('specsense_')}`" in (ROOT / "docs" / "blocks.md").read_text()


def test_grc_refuses_a_bad_setting(grcc, tmp_path):
    blocks = [
        node("source", "blocks_null_source"),
        node("sensor", "specsense_sensor", samp_rate="1e6", pfa="2"),
    ]
    document = flowgraph_of_every_block(tmp_path) | {"blocks": blocks}
    document["connections"] = [["source", "0", "sensor", "0"]]
    (tmp_path / "bad.grc").write_text(yaml.safe_dump(document))
    with pytest.raises(AssertionError, match=r"pfa <= 0\.5"):
        grcc([tmp_path / "bad.grc"])


def test_a_level_offset_is_typed_as_a_number_or_as_a_file(grcc, build, tmp_path):
    (tmp_path / "antenna.csv").write_text("MHz,AF\n90,5\n110,15\n")
    levels = {"level_offset": "-31.5", "antenna_factor": str(tmp_path / "antenna.csv")}
    blocks = [
        node("source", "analog_noise_source_x"),
        node("sensor", "specsense_sensor", samp_rate="1e6", center_freq="100e6", bands="1", **levels),
    ]
    document = flowgraph_of_every_block(tmp_path) | {"blocks": blocks}
    document["connections"] = [["source", "0", "sensor", "0"]]
    (tmp_path / "every_block.grc").write_text(yaml.safe_dump(document))
    top = build(grcc([tmp_path / "every_block.grc"]), "every_block")
    record = run_until(top, top.sensor, lambda found: found[-1]["state"][0] == 0)[-1]
    assert record["power_dbm"] - record["power_db"] == pytest.approx([-31.5], abs=1e-3)
    assert record["field_dbuv_m"] - record["power_dbm"] == pytest.approx([117], abs=0.02)
