"""Small model folders, with real safetensors files and a real tokenizer."""

import json

import numpy as np
from safetensors import deserialize
from safetensors.numpy import save


def bfloat16(values):
    """Its bits, in which `write_shard` takes such a tensor."""
    return (np.asarray(values, np.float32).view(np.uint32) >> 16).astype(np.uint16)


def write_shard(path, tensors):
    content = save(tensors, {"format": "pt"})
    length = int.from_bytes(content[:8], "little")
    header = content[8 : 8 + length].replace(b'"U16"', b'"BF16"')
    path.write_bytes(len(header).to_bytes(8, "little") + header + content[8 + length :])


def write_model(folder, tokenizer_files, config, *shards):
    folder.mkdir()
    for name, content in tokenizer_files.items():
        (folder / name).write_bytes(content)
    write_json(folder / "config.json", config)
    names = [f"model-{n + 1}.safetensors" for n in range(len(shards))]
    if len(shards) == 1:
        names = ["model.safetensors"]
    else:
        places = {key: name for name, shard in zip(names, shards, strict=True) for key in shard}
        index = {"metadata": {"total_size": 1}, "weight_map": places}
        write_json(folder / "model.safetensors.index.json", index)
    for name, shard in zip(names, shards, strict=True):
        write_shard(folder / name, shard)
    return folder


def write_json(path, content):
    path.write_text(json.dumps(content), encoding="utf-8")


def read_json(path):
    return json.loads(path.read_bytes())


def tensors_in(folder):
    """As the safetensors library reads them, with bfloat16 widened to float32."""
    found = {}
    types = {"F32": "<f4", "F16": "<f2", "BF16": "<u2", "I64": "<i8"}
    for path in folder.glob("*.safetensors"):
        for name, tensor in deserialize(path.read_bytes()):
            values = np.frombuffer(tensor["data"], types[tensor["dtype"]]).reshape(tensor["shape"])
            widened = tensor["dtype"] == "BF16"
            found[name] = (values.astype(np.uint32) << 16).view(np.float32) if widened else values
    return found
