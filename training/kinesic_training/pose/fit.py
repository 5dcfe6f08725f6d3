"""Training POSE or one of its baselines on a corpus, and giving it a lift."""

from functools import partial

import torch

from kinesic_server.pack import Pack
from kinesic_training.job import Job
from kinesic_training.loop import Run, Stage
from kinesic_training.packing import Trained
from kinesic_training.pose.dataset import Sentences
from kinesic_training.pose.lift import learn_lift
from kinesic_training.pose.model import NAME, PoseModel, export
from kinesic_training.pose.network import Network, network_for, posture_loss
from kinesic_training.recipe import PoseShape, PoseTraining

_CLIP_NORM = 5.0


def teach_postures(network: Network, data: Sentences, settings: PoseTraining, run: Run) -> None:
    weights, rate = network.parameters(), settings.learning_rate
    run.descend(
        network,
        Stage(
            "postures",
            settings.steps,
            torch.optim.SGD(weights, rate, momentum=0.9)
            if settings.optimiser == "sgd"
            else torch.optim.AdamW(weights, rate, weight_decay=0.05, fused=True),
            lambda step: data.draw(settings.batch, run.random),
            lambda batch: {"postures": posture_loss(network, dict(batch))},
            lambda step: min(1, 2 * (1 - step / settings.steps)),
            _CLIP_NORM,
            partial(data.held_out_batches, settings.batch),
        ),
    )


def fit(job: Job) -> Trained:
    settings = job.recipe.pose
    learns_lift = settings.lift.learn and any(e.has_poses and e.split == "train" for e in job.corpus.entries)
    lender = None if learns_lift else Pack.open()
    lift = lender and PoseModel.load(lender.file(lender.model(NAME).weights)).lift
    network, facts = network_for(settings.model), []
    if settings.model.network != "rand":
        data = Sentences(job.corpus, settings, job.run)
        teach_postures(network, data, settings.training, job.run)
        pairs = "synthetic pairs" if job.corpus.index.synthetic else "pairs"
        facts = [f"It was trained for {settings.training.steps:,} steps on {data.minutes:,.1f} minutes of {pairs}."]
    model = PoseModel(settings.model, network, lift or learn_lift(job))
    origin = "is the default pack's" if lender else "learned from the corpus's motion alone"
    facts = [
        f"`{NAME}` is {_title(settings.model)}, of {sum(w.numel() for w in network.parameters()):,} weights.",
        *facts,
        f"Its lift from postures to rotations {origin}.",
    ]
    return Trained(NAME, partial(export, model), [" ".join(facts)], lender.manifest.sources if lender else ())


def _title(shape: PoseShape) -> str:
    if shape.network == "pose":
        return f"POSE (Gan et al., 2019) {'with' if shape.attention else 'without'} attention"
    return f"POSE's baseline {'Rand' if shape.network == 'rand' else 'Seq2Seq'}"
