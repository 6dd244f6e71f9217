"""SmolLM2 takes a training step on a chat batch, with the loss that a mask made by hand gives."""

import json

import pytest

import workbench as wb
from tests.material import hub_tokenizer
from workbench.text.samples import sample_conversations

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_one_training_step(require):
    require("torch")
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    rows = [json.loads(line) for line in sample_conversations().read_bytes().splitlines()]
    chats = [rows[0]["messages"], rows[5]["messages"]]
    arrays = wb.chat_arrays(hub_tokenizer(NAME), chats)
    batch = {name: torch.tensor(array).long() for name, array in arrays.items()}
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
    heading, losses = tokenizer.encode("<|im_start|>assistant\n"), []
    for messages in chats:
        ids = tokenizer.apply_chat_template(messages, return_dict=True)["input_ids"]
        with torch.no_grad():
            scores = model(torch.tensor([ids])).logits[0].log_softmax(-1)
        for start in range(len(heading), len(ids)):
            if ids[start - len(heading) : start] == heading:
                end = ids.index(tokenizer.eos_token_id, start)
                losses += [-scores[at - 1, ids[at]].item() for at in range(start, end + 1)]

    loss = model(**batch).loss
    assert loss.item() == pytest.approx(sum(losses) / len(losses), rel=1e-4)
    loss.backward()
    torch.optim.SGD(model.parameters(), lr=1e-3).step()
    with torch.no_grad():
        assert model(**batch).loss < loss
