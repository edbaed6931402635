import numpy as np
import pyarrow as pa
import pytest
import torch
import transformers

from fopu._base.errors import FopuError
from fopu._text.encoders import restore_part, transformer
from fopu._text.encoders.transformer import Transformer
from fopu._text.pretrained import batches_by_length

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "you", "are", "kind", "rude", "very"]
TEXTS = ["you are very very rude", "kind", "", "you are kind"]


def write_model(folder, seed=0):
    torch.manual_seed(seed)
    config = transformers.DistilBertConfig(
        vocab_size=len(WORDS),
        dim=8,
        n_layers=1,
        n_heads=2,
        hidden_dim=8,
        max_position_embeddings=16,
    )
    model = transformers.DistilBertModel(config).eval()
    tokenizer = transformers.BertTokenizer({word: at for at, word in enumerate(WORDS)})
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FOPU_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_a_batch_gives_each_text_the_vector_it_has_alone(tmp_path, pooling):
    model, tokenizer = write_model(tmp_path / "model")
    vectors = Transformer(tmp_path / "model", pooling).encode(pa.array(TEXTS))
    for text, vector in zip(TEXTS, vectors, strict=True):
        ids = tokenizer(text, return_tensors="pt")["input_ids"]
        states = model(ids).last_hidden_state[0].detach()
        expected = states[0] if pooling == "cls" else states.mean(0)
        np.testing.assert_allclose(vector, expected, atol=0.05)  # some processors use bfloat16


def test_a_text_is_cut_to_what_the_model_can_hold(tmp_path):
    write_model(tmp_path / "model")
    vectors = Transformer(tmp_path / "model").encode(pa.array(["very " * 14, "very " * 10**5]))
    np.testing.assert_allclose(vectors[0], vectors[1], atol=1e-6)


def test_vectors_are_cached_until_the_weights_change(tmp_path, monkeypatch):
    write_model(tmp_path / "model")
    encoder = restore_part(Transformer(tmp_path / "model").state())
    first = encoder.encode(pa.array(TEXTS))
    with monkeypatch.context() as patch:
        patch.delattr(transformer, "outputs")
        np.testing.assert_array_equal(encoder.encode(pa.array(TEXTS)), first)
    write_model(tmp_path / "model", seed=1)
    transformer._load.cache_clear()
    assert not np.allclose(Transformer(tmp_path / "model").encode(pa.array(TEXTS)), first)
    with pytest.raises(FopuError, match="has changed since"):
        encoder.encode(pa.array(TEXTS))


def test_pickled_weights_are_refused(tmp_path):
    model, _ = write_model(tmp_path / "model")
    (tmp_path / "model" / "model.safetensors").unlink()
    torch.save(model.state_dict(), tmp_path / "model" / "pytorch_model.bin")
    with pytest.raises(FopuError, match="safetensors"):
        Transformer(tmp_path / "model").encode(pa.array(TEXTS))


def test_a_folder_that_lacks_weights_or_a_tokenizer_is_refused(tmp_path):
    model, _ = write_model(tmp_path / "whole")
    model.save_pretrained(tmp_path / "wordless")
    with pytest.raises(FopuError, match="tokenizer"):
        Transformer(tmp_path / "wordless").encode(pa.array(TEXTS))
    model.config.n_layers = 2
    model.config.save_pretrained(tmp_path / "whole")
    with pytest.raises(FopuError, match="no weights for"):
        Transformer(tmp_path / "whole").encode(pa.array(TEXTS))


def test_batches_hold_every_row_once_and_keep_to_the_budget():
    tokens = [[1] * length for length in (500, 2, 0, 2000, 2, 3, 500)]
    assert list(batches_by_length(tokens, "cpu")) == [[1, 4, 5], [0, 6], [3]]


def test_distilbert_loads_by_name(need):
    texts = ["You are an idiot.", "You are a fool.", "The train leaves at noon."]
    try:
        insult, alike, other = Transformer("distilbert").encode(pa.array(texts))
    except FopuError as error:
        need(False, f"needs the Hugging Face Hub: {error}")
    assert len(insult) == 768
    assert np.linalg.norm(insult - alike) < np.linalg.norm(insult - other)
