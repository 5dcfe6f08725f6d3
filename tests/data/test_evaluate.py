import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from kinesic.errors import InputError
from kinesic_server import angles
from kinesic_server.cli import main
from kinesic_training.corpus import Corpus
from kinesic_training.evaluation import silhouettes, statistics
from kinesic_training.evaluation.evaluate import Options, evaluate
from kinesic_training.evaluation.scoring import FIGURES
from kinesic_training.pose.postures import keypoints_of
from kinesic_training.preparing import prepare

MARKUP = "</script><b>{{data}}"


@pytest.fixture(scope="module")
def work(module_studio):
    studio, work = module_studio, module_studio.folder.parent
    for number, name in enumerate(["take_1", "take_1_2"]):
        studio.take(f"{name}.npz", number=number, seconds=12)
    prepare.prepare(studio.folder, work / "corpus", prepare.Options({"test": ["take_1"]}), print)
    truth = studio.poses(0, 12)
    studio.motion("../copy/res_take_1.bvh", truth)
    studio.motion("../copy/res_take_10.bvh", truth[:9])
    studio.motion("../frozen/take_1.npz", np.tile(truth.mean(axis=0), (350, 1)))
    systems = ["--pack", "default", "--files", f"{MARKUP}={work / 'copy'}", "--files", f"frozen={work / 'frozen'}"]
    with pytest.raises(SystemExit, match="0"):
        main(["evaluate", str(work / "corpus"), "-o", str(work / "out"), "--seeds", "2", *systems])
    return work


def means(result):
    return {system["name"]: system["mean"] for system in result["systems"]}


def test_a_copy_is_perfect_and_a_statue_is_not(work):
    found = means(json.loads((work / "out" / "evaluation.json").read_text()))
    assert list(found) == ["default", MARKUP, "frozen", "Other real takes", "Ground truth"]
    assert found[MARKUP] == pytest.approx(found["Ground truth"], rel=0.05, abs=0.02)
    assert max(found[MARKUP][key] for key in ("fgd", "euler_loss", "pose_loss", "affective_loss")) < 1e-3
    statue, model = found["frozen"], found["default"]
    assert max(statue[key] for key in ("qom", "hand_speed", "jerk", "diversity")) < 1e-3
    assert statue["qom_similarity"] < 0.2 and statue["fgd"] > 0.05 and statue["pose_loss"] > 1e-3
    assert model.keys() == FIGURES.keys()
    assert model["between_seeds"] > 0.02 and model["matched"] > model["mismatched"]


def test_models_never_see_the_real_motion(work, tmp_path):
    takes = [replace(take, poses=take.poses[::-1]) for take in Corpus.open(work / "corpus")]
    Corpus.write(tmp_path / "reversed", takes, [], synthetic=False)
    before = means(json.loads((work / "out" / "evaluation.json").read_text()))["default"]
    after = means(evaluate(tmp_path / "reversed", tmp_path / "out", Options(seeds=2), print))["default"]
    assert all(after[key] == before[key] for key in ("qom", "jerk", "diversity", "matched"))
    assert after["pose_loss"] != before["pose_loss"]


def test_keypoints_in_pixels_measure_as_the_motion_does(studio, tmp_path):
    studio.openpose("talk", studio.poses(0, 6), lost=[50])
    studio.audio("talk.wav", seconds=6)
    studio.motion("../same/talk.npz", studio.poses(0, 6))
    prepare.prepare(studio.folder, tmp_path / "corpus", prepare.Options({"test": ["talk"]}), print)
    options = Options([], [f"same={tmp_path / 'same'}"])
    same, truth = means(evaluate(tmp_path / "corpus", tmp_path / "out", options, print)).values()
    assert truth.keys() == {"qom", "qom_similarity", "hand_speed", "hand_speed_similarity"} and "fgd" not in same
    assert [same["qom"], same["hand_speed"]] == pytest.approx([truth["qom"], truth["hand_speed"]], rel=0.1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"split": "validation"}, "no validation take"),
        ({"files": ["a={}/corpus"]}, "no motion file with take_1 in its name"),
        ({"files": ["a={}/*/*take_1.*"]}, "has both"),
        ({"files": ["a="]}, "NAME=FOLDER"),
        ({"files": ["Ground truth={}/copy"]}, "already names"),
        ({"files": ["a={}/short"]}, r"lasts 2\.0 s, and the take take_1 12\.0 s"),
    ],
)
def test_mistakes_are_named(work, module_studio, tmp_path, options, cause):
    module_studio.motion("../short/take_1.npz", module_studio.poses(0))
    options = options | {"files": [value.format(work) for value in options.get("files", [])]}
    with pytest.raises(InputError, match=cause):
        evaluate(work / "corpus", tmp_path / "out", Options([], **options), print)
    assert not (tmp_path / "out").exists()


def test_quantity_of_motion_remembers_five_silhouettes():
    poses = np.zeros((14, 75), np.float32)
    poses[6:, angles.LEFT.start + angles.UPPER_ARM.stop - 1] = 1
    points_m = silhouettes.framed(keypoints_of(poses))
    before, after = silhouettes.silhouette(points_m[0]), silhouettes.silhouette(points_m[-1])
    left_behind = (before & ~after).sum() / after.sum()
    assert 0.1 < left_behind < 0.25, "about one arm"
    assert silhouettes.quantity_of_motion(points_m) == pytest.approx([0, *[left_behind] * 5, 0, 0, 0])
    assert silhouettes.hand_speed_m_per_s(points_m).max() == pytest.approx(5 * 2 * 0.525 * np.sin(0.5), rel=0.01)


def test_distances_between_known_distributions():
    assert statistics.similarity(np.arange(100), np.arange(100) + 25) == pytest.approx(0.75)
    rows = np.random.default_rng(0).normal(size=(20_000, 1)) * np.eye(180)[0]
    a, b = statistics.Moments(), statistics.Moments()
    a.add(rows)
    for half in np.split(5 * rows + 3 * np.eye(180)[0], 2):
        b.add(half)
    assert statistics.Encoder.fitted(a).frechet_distance(a, b) == pytest.approx(np.hypot(3, 5 - 1), rel=0.02)
    assert a.spread == pytest.approx(np.sqrt(2), rel=0.02)


def test_only_motion_that_follows_its_speech_is_matched():
    level, other = np.random.default_rng(0).random((2, 1800))
    matched, mismatched, wins = statistics.coupling(np.roll(level, -5) ** 2, level)
    assert matched > 0.95 and mismatched < 0.15 and wins == 1
    assert statistics.coupling(other**2, level)[0] < 0.2


def test_the_page_in_a_browser(work, tmp_path):
    if not (executable := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    alone = shutil.copy(work / "out" / "evaluation.html", tmp_path / "alone.html")
    flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--autoplay-policy=no-user-gesture-required"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=executable, args=[*flags, "--mute-audio"]).new_page()
        page.set_default_timeout(60_000)
        errors, addresses = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: addresses.append(request.url))
        # Software GL is costly, so the page draws seldom.
        page.add_init_script("requestAnimationFrame = (draw) => setTimeout(draw, 300)")
        page.goto(alone.as_uri())

        def pictures(time_s):
            page.evaluate(f"document.getElementById('speech').currentTime = {time_s}")
            page.wait_for_selector(f"body[data-drawn-at-s='{time_s}']")
            urls = page.locator("#screens canvas").evaluate_all("all => all.map((canvas) => canvas.toDataURL())")
            return dict(zip(page.locator("#screens figcaption").all_inner_texts(), urls, strict=True))

        early, late = pictures(0), pictures(5)
        assert {name for name in early if early[name] == late[name]} == {"frozen"} and MARKUP in early
        assert page.locator("#plots svg").count() == 6 and page.locator("#figures tr").count() == 6

        page.click("#start-blind")
        for trial in range(5):
            if trial == 2:
                page.reload()
            expect(page.locator("#progress")).to_have_text(f"Clip {trial + 1} of 5", timeout=60_000)
            assert not any(name in page.inner_text("body") for name in early)
            page.locator(f"#scales input[value='{trial + 1}']").evaluate_all("all => all.forEach((one) => one.click())")
            assert page.is_disabled("#next"), "until the clip has been played"
            page.evaluate("document.getElementById('unnamed-speech').play()")
            expect(page.locator("#next")).to_be_enabled(timeout=60_000)
            page.locator("#next").dispatch_event("click")
        assert page.locator("#means tr").count() == 6
        with page.expect_download() as download:
            page.click("#download")
        saved = json.loads(download.value.path().read_text("utf-8"))
    assert len(saved["scales"]) == 6 and {rating["system"] for rating in saved["ratings"]} == set(early)
    assert [{rating[scale] for scale in saved["scales"]} for rating in saved["ratings"]] == [{1}, {2}, {3}, {4}, {5}]
    assert not errors and all(url.startswith((alone.as_uri(), "blob:", "data:")) for url in addresses)
