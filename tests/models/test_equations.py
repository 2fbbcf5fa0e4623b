"""Each of the papers' equations, on an example small enough to work by hand."""

import math

import pytest
import torch
from torch.testing import assert_close

from khgcn_models.networks.etesa import (
    Etesa,
    EtesaConfig,
    TypeAwareConvolution,
    focal_loss,
    typed_graph,
)
from khgcn_models.networks.khgcn import (
    Aspects,
    GraphConvolution,
    Khgcn,
    KhgcnConfig,
    SelfAttention,
    dynamic_weighting,
    heterogeneous_graph,
)
from khgcn_models.networks.masking import Words
from khgcn_models.networks.tagger import best_opinions, find_terms


def sentence(padding=0):
    """Four words, "the soup was lovely": the -> soup -> was <- lovely."""
    columns = {
        "heads": ([1, 2, 2, 2], -1),
        "relations": ([3, 1, 2, 3], 0),
        "tags": ([1, 2, 3, 4], 0),
        "concepts": ([0, 1, 0, 2], 0),
        "affect": ([0.0, 0.1, 0.0, 0.8], 0.0),
        "tfidf": ([0.2, 1.5, 0.3, 1.1], 0.0),
    }
    return Words(**{k: torch.tensor([row + [pad] * padding]) for k, (row, pad) in columns.items()})


def aspects(*spans):
    return Aspects(*torch.tensor([(0, *span) for span in spans]).T)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def khgcn(**settings):
    return Khgcn(KhgcnConfig(width=8, attention_heads=2, **settings), 6, torch.randn(3, 5)).eval()


def test_dwm_gives_two_pieces_the_papers_weights():
    piece_words = torch.tensor([[-1, 0, 1, 1, 2, 3, -1]])
    words = dynamic_weighting(torch.eye(7)[None], piece_words, sentence(padding=1), 0.3)[0]
    assert_close(words[1], torch.tensor([0, 0, 0.5644, 0.4356, 0, 0, 0]), atol=1e-4, rtol=0)
    assert_close(words[0], torch.eye(7)[1])
    assert not words[4].any()


def test_without_dwm_pieces_are_averaged():
    words = dynamic_weighting(torch.eye(3)[None], torch.tensor([[0, 0, 0]]), sentence(), 0)
    assert_close(words[0, 0], torch.full((3,), 1 / 3))


def test_every_kind_of_edge():
    near = math.exp(-0.3)  # k * n is 2, so the aspect node reaches distances 0 and 1
    expected = [
        # the, soup, was, lovely, s, t
        [1.0, 2.1, 0.0, 0.0, 0.2, near],
        [2.1, 2.2, 2.1, 0.0, 1.5, 1.0],
        [0.0, 2.1, 1.0, 1.8, 0.3, near],
        [0.0, 0.0, 1.8, 2.6, 1.1, 0.0],
        [0.2, 1.5, 0.3, 1.1, 1.0, 1.0],
        [near, 1.0, near, 0.0, 1.0, 1.0],
    ]
    graph = heterogeneous_graph(sentence(), aspects((1, 2)), k=0.5, beta=0.3)
    assert_close(graph[0], torch.tensor(expected))


def test_distance_is_to_the_nearest_aspect_word():
    assert aspects((2, 4)).distance(torch.arange(6)).tolist() == [[-2, -1, 0, 0, 1, 2]]


def test_gcn_divides_by_the_size_of_signed_edges():
    layer = GraphConvolution(1)
    layer.load_state_dict({"linear.weight": torch.tensor([[2.0]]), "linear.bias": torch.ones(1)})
    nodes, edges = torch.tensor([[1.0], [2.0]]), torch.tensor([[-1.0, 3.0], [-1.0, 0.0]])
    assert_close(layer(nodes, edges), torch.tensor([[(-3 + 15) / 4], [0.0]]))


def test_self_attention_is_the_standard_one():
    ours, standard = SelfAttention(8, 2), torch.nn.MultiheadAttention(8, 2, batch_first=True)
    parts = (ours.query, ours.key, ours.value)
    standard.in_proj_weight.data = torch.cat([part.weight for part in parts])
    standard.in_proj_bias.data = torch.cat([part.bias for part in parts])
    standard.out_proj.load_state_dict(ours.output.state_dict())
    states, mask = torch.randn(1, 6, 8), sentence(padding=2).mask
    assert_close(ours(states, mask), standard(states, states, states, key_padding_mask=~mask)[0])


def test_the_mask_the_three_poolings_and_the_fusion():
    network, words, states = khgcn(), sentence(), torch.randn(1, 4, 6)
    logits, attention = network(states, words, aspects((1, 3)))

    (h,), s = network.sentence_lstm(states, words.mask)
    (h_aspect,), t = network.aspect_lstm(states[:, 1:3], words.mask[:, 1:3])
    nodes, edges = torch.cat([h, s, t]), heterogeneous_graph(words, aspects((1, 3)), 0.3, 0.3)[0]
    for layer in network.gcn:
        nodes = layer(nodes, edges)
    affect = network.affect_projection(network.affect_vectors[words.concepts[0]])
    weights = [
        (network.self_attention(h[None], words.mask)[0] @ h_aspect.sum(0)).softmax(0),
        (h @ nodes[[1, 2, 5]].sum(0)).softmax(0),  # the aspect's words and t pass the mask
        ((affect + h) @ (affect[1:3] + h_aspect).sum(0)).softmax(0),
    ]
    assert_close(attention[0], torch.stack(weights))
    zc, zs, zk = weights[0] @ h, weights[1] @ h, weights[2] @ (affect + h)
    pairs = zip(network.pairs, ([zc, zs], [zc, zk], [zs, zk]), strict=True)
    scores = torch.stack([linear(torch.cat(pair)) for linear, pair in pairs], 1)
    assert_close(
        logits[0], network.fusion.weight.flatten(1) @ scores.flatten() + network.fusion.bias
    )
    assert sum(p.numel() for p in network.fusion.parameters()) == 30


@pytest.mark.parametrize(("index", "branch"), [(0, "semantic"), (1, "syntactic"), (2, "knowledge")])
def test_an_ablated_branch_is_zero(index, branch):
    _, attention = khgcn(**{branch: False})(torch.randn(1, 4, 6), sentence(), aspects((1, 2)))
    assert_close(attention[0].sum(1), 1 - torch.eye(3)[index])


def test_dependency_types_are_symmetric_with_a_type_for_self_loops():
    assert typed_graph(sentence(padding=1), self_loop=9)[0].tolist() == [
        [9, 4, 0, 0, 0],
        [4, 9, 2, 0, 0],
        [0, 2, 9, 4, 0],
        [0, 0, 4, 9, 0],
        [0, 0, 0, 0, 0],
    ]


def test_type_aware_attention_equals_its_long_form():
    layer, h, vectors = TypeAwareConvolution(4), torch.randn(4, 4), torch.randn(10, 4)
    types = typed_graph(sentence(), self_loop=9)[0]
    expected = []
    for i in range(4):
        linked = [(j, vectors[types[i, j]]) for j in range(4) if types[i, j]]
        scores = [torch.cat([h[i], e]) @ torch.cat([h[j], e]) / math.sqrt(4) for j, e in linked]
        messages = [layer.linear.weight @ (h[j] + layer.type_projection(e)) for j, e in linked]
        expected.append(torch.stack(scores).softmax(0) @ torch.stack(messages) + layer.linear.bias)
    assert_close(layer(h[None], types[None], vectors)[0], torch.stack(expected).relu())


def test_bilinear_attention_and_the_output():
    network = Etesa(EtesaConfig(tag_width=2, width=4), 6, 5, 4).eval()
    h, q = torch.randn(4, 4), torch.randn(4)
    logits, attention = network.judge(h[None], q[None, None], sentence().mask)
    weights = (h @ network.bilinear.weight @ q).softmax(0)
    assert_close(attention[0, 0], weights)
    assert_close(logits[0, 0], network.output(torch.cat([weights @ h, q])))


def test_focal_loss():
    logits, target = torch.tensor([0.5, 0.25, 0.125, 0.125]).log(), torch.eye(4)[1]
    expected = -0.5 * 0.75**2 * math.log(0.25)
    assert focal_loss(logits, target, alpha=0.5, gamma=2).item() == pytest.approx(expected)


def test_the_defaults_are_the_published_sizes():
    polarity = Khgcn(KhgcnConfig(), 768, torch.zeros(1, 100))
    assert polarity.sentence_lstm.rnn.hidden_size == polarity.aspect_lstm.rnn.hidden_size == 384
    assert (len(polarity.gcn), polarity.self_attention.heads) == (2, 8)
    categories = Etesa(EtesaConfig(), 768, 50, 45)
    assert (categories.sequence.rnn.input_size, categories.sequence.rnn.hidden_size) == (1100, 250)
    assert (len(categories.gcn), tuple(categories.output.weight.shape)) == (2, (4, 1000))


@pytest.mark.parametrize("residual", [False, True])
def test_padding_and_other_terms_change_nothing_in_khgcn(residual):
    network, states = khgcn(residual=residual), torch.randn(1, 7, 6)
    alone, _ = network(states[:, :4], sentence(), aspects((1, 2)))
    padded, attention = network(states, sentence(padding=3), aspects((1, 2), (0, 3)))
    assert_close(padded[:1], alone)
    assert not attention[..., 4:].any()


@pytest.mark.parametrize(
    "settings",
    [{}, {"tag_width": 0}, {"bigru": False}, {"dependency_types": False}, {"gcn_layers": 0}],
)
def test_padding_changes_nothing_in_etesa(settings):
    network = Etesa(EtesaConfig(**{"tag_width": 2, "width": 4, **settings}), 6, 5, 4).eval()
    states, is_category = torch.randn(1, 7, 6), torch.arange(7)[None] < 1
    alone, _ = network(states[:, :4], sentence(), is_category[:, :4])
    padded, attention = network(states, sentence(padding=3), is_category)
    assert_close(padded, alone)
    assert attention[0, 0, 1:4].sum().item() == pytest.approx(1)


@pytest.mark.parametrize(
    ("tags", "given", "spans"),
    [
        ([0, 1, 2, 0, 1], (0, 0), [(1, 3)]),  # the fifth word is padding
        ([1, 1, 2, 1, 0], (0, 0), [(0, 1), (1, 3), (3, 4)]),
        ([2, 0, 0, 2, 2], (0, 0), [(0, 1), (3, 4)]),
        ([1, 0, 1, 1, 0], (1, 4), [(1, 4)]),
        ([0, 0, 0, 0, 0], (0, 0), []),
    ],
)
def test_tags_become_spans(tags, given, spans):
    probabilities, threshold = torch.eye(3)[tags][None], torch.tensor([[0.5]])
    found = find_terms(probabilities, sentence(padding=1), threshold, torch.tensor([given]))
    assert list(zip(found.starts.tolist(), found.stops.tolist(), strict=True)) == spans


def test_an_opinion_never_ends_before_it_starts_and_may_be_absent():
    logits = torch.tensor([[[0.0, 1, 5, 0], [4, 0, 3, 0]], [[1.0, 0, 0, 3], [1, 0, 0, 3]]])
    assert best_opinions(logits, torch.arange(3)).tolist() == [[2, 3], [0, 0]]
