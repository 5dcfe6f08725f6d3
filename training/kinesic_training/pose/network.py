"""From a sentence of speech to postures: POSE, with or without attention, and the baselines Seq2Seq and Rand.

Each encodes a sentence into a `memory`, and then reads that once for each posture. Equation numbers are the paper's.
"""

import torch
from torch import Tensor, nn

from kinesic_server.pose.feed import NEW_SENTENCE, NEW_UNIT
from kinesic_server.pose.spectrogram import BAND_HZ, CHUNKS
from kinesic_server.pose.structure import LONGEST_UNIT
from kinesic_training.pose.postures import STATES
from kinesic_training.recipe import PoseShape


def one_hot(numbers: Tensor, count: int) -> Tensor:
    """(..., count) floats, which are all zero for a number out of range."""
    return (numbers[..., None] == torch.arange(count, dtype=numbers.dtype)).float()


def _either(first: Tensor, yes: Tensor, no: Tensor) -> Tensor:
    return torch.where(first, yes.to(no.dtype), no)


def _from_ones(lstm: nn.LSTM, x: Tensor) -> Tensor:
    """The (batch, length, hidden) outputs of an encoder, whose hidden state starts as ones."""
    start = torch.ones(1, x.shape[0], lstm.hidden_size)
    outputs: Tensor = lstm(x, (start, 0 * start))[0]
    return outputs


class Cell(nn.Module):
    """Equations 1 to 5, on a state that is h and then c. Torch-TensorRT cannot convert `nn.LSTMCell`."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.gates = nn.Linear(inputs + hidden, 4 * hidden)

    def forward(self, x: Tensor, state: Tensor) -> Tensor:
        h, c = state.chunk(2, dim=1)
        let_in, keep, let_out, new = self.gates(torch.cat([x, h], dim=1)).chunk(4, dim=1)
        c = torch.sigmoid(keep) * c + torch.sigmoid(let_in) * torch.tanh(new)
        return torch.cat([torch.sigmoid(let_out) * torch.tanh(c), c], dim=1)


class FrameCnn(nn.Module):
    """Two 3 x 3 convolutions, each pooled by 3 along frequency, and two fully connected layers."""

    def __init__(self, shape: PoseShape) -> None:
        super().__init__()
        self.bands = shape.top_hz // BAND_HZ + 1
        self.convolve = nn.Sequential()
        for maps in (1, shape.feature_maps):
            # Pooling first gives the same result as the usual order, with a third of the ReLUs.
            self.convolve.extend([nn.Conv2d(maps, shape.feature_maps, 3), nn.MaxPool2d((1, 3)), nn.ReLU()])
        left = shape.feature_maps * (CHUNKS - 4) * (((self.bands - 2) // 3 - 2) // 3)
        self.connect = nn.Sequential()
        for inputs in (left, shape.frame_size):
            self.connect.extend([nn.Linear(inputs, shape.frame_size), nn.ReLU(), nn.Dropout(shape.dropout)])
        for layer in (*self.convolve, *self.connect):
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)  # Torch's default leaves little of the speech after four layers.

    def forward(self, spectrogram: Tensor) -> Tensor:
        """(batch, frames, size) from (batch, frames, 10, 161)."""
        images = spectrogram[..., : self.bands].reshape(-1, 1, CHUNKS, self.bands)
        if self.training:
            images = images.to(memory_format=torch.channels_last)
        x: Tensor = self.connect(self.convolve(images).flatten(1))
        return x.reshape(-1, spectrogram.shape[1], x.shape[1])


class Network(nn.Module):
    """Rand as it stands: it hears nothing, and finds every posture as likely as any other."""

    state_size = 1

    def encode(self, spectrogram: Tensor, units: Tensor) -> Tensor:
        """The memory of (batch, frames, 10, 161) speech, whose (batch, frames) `units` are -1 past its end."""
        return 0 * units[:, :1]

    def advance(self, memory: Tensor, starts: Tensor, previous: Tensor, state: Tensor) -> Tensor:
        """The state at the next speech frame.

        `starts` (batch, 1) says whether it begins a unit or a sentence. `previous` (batch,) is 1 more than the posture
        before it, or 0 for none.
        """
        return 0 * state

    def logits(self, state: Tensor) -> Tensor:
        """(batch, 1200)"""
        return state * torch.zeros(STATES)

    def forward(self, spectrogram: Tensor, units: Tensor, previous: Tensor) -> Tensor:
        """(batch, frames, state): the state at each speech frame, given the true (batch, frames) postures before."""
        memory, state, states = self.encode(spectrogram, units), torch.zeros(len(units), self.state_size), []
        starts = NEW_UNIT * (units.diff(prepend=units[:, :1]) > 0).float()
        starts[:, 0] = NEW_SENTENCE
        for frame in range(units.shape[1]):
            state = self.advance(memory, starts[:, frame, None], previous[:, frame], state)
            states.append(state)
        return torch.stack(states, dim=1)


class _Learned(Network):
    """Its state begins with the hidden state that postures are chosen from."""

    def __init__(self, shape: PoseShape) -> None:
        super().__init__()
        self.hidden = shape.hidden
        self.cnn, self.drop = FrameCnn(shape), nn.Dropout(shape.dropout)
        self.embed, self.choose = nn.Embedding(1 + STATES, shape.embedding), nn.Linear(shape.hidden, STATES)

    def logits(self, state: Tensor) -> Tensor:
        logits: Tensor = self.choose(self.drop(state[:, : self.hidden]))
        return logits


class Seq2Seq(_Learned):
    """One LSTM reads all the speech frames, and another, which is given its last state, writes all the postures."""

    def __init__(self, shape: PoseShape) -> None:
        super().__init__(shape)
        self.state_size = 2 * shape.hidden
        self.encoder = nn.LSTM(shape.frame_size, shape.hidden, batch_first=True)
        self.decoder = Cell(shape.embedding + shape.hidden, shape.hidden)

    def encode(self, spectrogram: Tensor, units: Tensor) -> Tensor:
        last = one_hot((units >= 0).float().sum(1, keepdim=True) - 1, units.shape[1])
        summary: Tensor = self.drop((last @ _from_ones(self.encoder, self.cnn(spectrogram)))[:, 0])
        return summary

    def advance(self, memory: Tensor, starts: Tensor, previous: Tensor, state: Tensor) -> Tensor:
        state = _either(starts == NEW_SENTENCE, torch.cat([memory, 0 * memory], dim=1), state)
        moved: Tensor = self.decoder(torch.cat([self.embed(previous), memory], dim=1), state)
        return moved


class Pose(_Learned):
    """Its state is the unit-level decoder's, and then the sequence-level decoder's."""

    def __init__(self, shape: PoseShape) -> None:
        super().__init__(shape)
        hidden, self.attends = shape.hidden, shape.attention
        self.state_size = 4 * hidden
        # A BiLSTM as two, so that the backward one starts at its unit's end and not in the padding.
        self.unit_encoders = nn.ModuleList(nn.LSTM(shape.frame_size, hidden, batch_first=True) for _ in range(2))
        self.sequence_encoder = nn.LSTM(hidden, hidden, batch_first=True)
        if self.attends:
            self.key, self.query = nn.Linear(hidden, hidden), nn.Linear(hidden, hidden, bias=False)
            self.score = nn.Linear(hidden, 1, bias=False)
        self.sequence_decoder = Cell(2 * hidden, hidden)
        self.unit_decoder = Cell(shape.embedding + hidden, hidden)

    def encode(self, spectrogram: Tensor, units: Tensor) -> Tensor:
        """With attention, (batch, units, 2 * hidden + 1): each unit's state, its key and whether it exists.

        Without, just the last unit's state.
        """
        x, frames = self.cnn(spectrogram), units.shape[1]
        count = frames if torch.compiler.is_exporting() else int(units.max()) + 1
        lengths = one_hot(units, count).sum(1)[..., None]
        ends, within = lengths.cumsum(1), torch.arange(LONGEST_UNIT)
        last = one_hot(lengths - 1, LONGEST_UNIT).reshape(-1, 1, LONGEST_UNIT)
        heard = []
        for lstm, order in zip(self.unit_encoders, (ends - lengths + within, ends - 1 - within), strict=True):
            assert isinstance(lstm, nn.LSTM)
            by_unit = (one_hot(order.flatten(1), frames) @ x).reshape(-1, LONGEST_UNIT, x.shape[2])
            heard.append((last @ _from_ones(lstm, by_unit)).reshape(-1, count, self.hidden))  # 6 and 7
        states: Tensor = self.drop(_from_ones(self.sequence_encoder, self.drop((heard[0] + heard[1]) / 2)))  # 8 and 9
        if not self.attends:
            return (one_hot(units.amax(1, keepdim=True), count) @ states)[:, 0]
        return torch.cat([states, self.key(states), (lengths > 0).float()], dim=2)

    def _context(self, memory: Tensor, asking: Tensor) -> Tensor:
        """Equations 10 to 12."""
        states, keys, exists = torch.split(memory, [self.hidden, self.hidden, 1], dim=2)
        scores = self.score(torch.tanh(keys + self.query(asking)[:, None])) + 1e4 * (exists - 1)
        return (torch.softmax(scores.transpose(1, 2), dim=2) @ states)[:, 0]

    def advance(self, memory: Tensor, starts: Tensor, previous: Tensor, state: Tensor) -> Tensor:
        unit, sequence = (state * (starts != NEW_SENTENCE).float()).chunk(2, dim=1)
        context = self._context(memory, sequence[:, : self.hidden]) if self.attends else memory
        moved = self.sequence_decoder(torch.cat([unit[:, : self.hidden], context], dim=1), sequence)  # 13
        sequence = _either(starts > 0, moved, sequence)
        plan = sequence[:, : self.hidden]
        unit = _either(starts > 0, torch.cat([plan, 0 * plan], dim=1), unit)
        return torch.cat([self.unit_decoder(torch.cat([self.embed(previous), plan], dim=1), unit), sequence], dim=1)


def network_for(shape: PoseShape) -> Network:
    return Network() if shape.network == "rand" else {"pose": Pose, "seq2seq": Seq2Seq}[shape.network](shape)


def posture_loss(network: Network, batch: dict[str, Tensor]) -> Tensor:
    """Equation 15, for each posture: the cross-entropy of every state's probability with whether it is the true one."""
    real = batch["units"] >= 0
    logits = network.logits(network(batch["spectrogram"], batch["units"], batch["previous"])[real])
    log_chances, true = torch.log_softmax(logits.float(), dim=1), batch["postures"][real][:, None]
    others = torch.log1p(-log_chances.exp().clamp(max=1 - 1e-6)).scatter(1, true, 0)
    return -(log_chances.gather(1, true).sum() + others.sum()) / len(true)
