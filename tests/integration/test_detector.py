"""The Mask R-CNN example, on generated images and without a download."""

import codecs
import json
import re

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from pycocotools import mask as run_lengths

from examples.faster_rcnn import __main__ as program
from examples.faster_rcnn import coco, data, evaluation, labels, nuclei, routes, voc
from examples.faster_rcnn.head import BoxHead
from examples.faster_rcnn.model import MaskRCNN, fit_max_detections, fit_pyramid
from tests.support import keras_helpers, processes

pytestmark = pytest.mark.only_for()


def annotation(*objects):
    edges = ("xmin", "ymin", "xmax", "ymax")
    parts = [
        f"<object><name>{name}</name><bndbox>"
        + "".join(f"<{edge}>{value}</{edge}>" for edge, value in zip(edges, box, strict=True))
        + "</bndbox></object>"
        for name, box in objects
    ]
    return f'<?xml version="1.0"?><annotation>{"".join(parts)}</annotation>'


@pytest.fixture
def folder(tmp_path):
    """Four images of different sizes. The last has no objects."""
    for name in ("Annotations", "JPEGImages", "ImageSets/Main"):
        (tmp_path / name).mkdir(parents=True)
    for number in range(4):
        pixels = np.random.default_rng(number).integers(0, 60, (50 + 9 * number, 70, 3), np.uint8)
        objects = [("red", (5, 8, 30, 28)), ("green", (35, 20 + number, 60, 45))] * (number < 3)
        for channel, (_, (x1, y1, x2, y2)) in enumerate(objects):
            pixels[y1:y2, x1:x2, channel] = 255
        Image.fromarray(pixels).save(
            tmp_path / "JPEGImages" / f"{number}.{'png' if number else 'jpg'}"
        )
        (tmp_path / "Annotations" / f"{number}.xml").write_text(annotation(*objects))
    for split in ("trainval", "test"):
        (tmp_path / "ImageSets" / "Main" / f"{split}.txt").write_text("0\n1\n2\n3\n")
    return tmp_path


@pytest.mark.slow
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(folder):
    code = """
        import sys, keras, numpy as np
        from examples.faster_rcnn import __main__ as example, training
        folder, trained = sys.argv[1], []
        arguments = [folder, "--weights=none", "--long-side=64", "--epochs=2"]

        def train(output, *more):
            options = example._parse([*arguments, f"--output={folder}/{output}", *more])
            options.output.mkdir(exist_ok=True)
            examples = example._read(options.data, "trainval")
            model = training.train(examples, ["green", "red"], options)
            return np.concatenate([weight.ravel() for weight in model.get_weights()])

        def interrupt(self, epoch, logs):
            if epoch == 1:
                raise KeyboardInterrupt

        unbroken = train("unbroken")
        training._Stopwatch.on_epoch_begin = interrupt
        try:
            train("resumed")
        except KeyboardInterrupt:
            del training._Stopwatch.on_epoch_begin
        example.main([*arguments, f"--output={folder}/resumed"])
        assert np.isfinite(unbroken).all()
        np.testing.assert_array_equal(train("resumed"), unbroken)
        try:
            train("resumed", "--pooler=stock")
        except SystemExit as refusal:
            print(refusal)
    """
    output = processes.run_python(code, folder)
    for line in [
        "Resuming after step 2 of 4",
        "gives the trained model's detections",
        "other settings",
    ]:
        assert line in output
    assert re.search(r"\nAP \d\.\d{3}\nAP50 \d\.\d{3}\n", output)
    assert (folder / "resumed" / "0.jpg").exists()


def test_both_poolers_give_the_same_scores():
    rng, head = np.random.default_rng(0), BoxHead(2, [8, 16, 32])
    pyramid = [rng.standard_normal((1, side, side, 64), np.float32) for side in (16, 8, 4)]
    proposals = np.float32([[[3, 4, 40, 30], [0, 9, 120, 128]]])
    native = head(pyramid, proposals)[0]
    head.stock_pooler = True
    np.testing.assert_allclose(head(pyramid, proposals)[0], native, atol=1e-5)


def test_files_as_labelling_tools_write_them(folder):
    text = annotation((" red\n cell ", (" 1.5", "2 ", "\n3e1", 40)), ("flat", (5, 5, 5, 9)))
    (folder / "Annotations" / "0.xml").write_bytes(codecs.BOM_UTF8 + b"\r\n " + text.encode())
    (folder / "ImageSets" / "Main" / "test.txt").write_bytes(codecs.BOM_UTF8 + b" 0 \r\n\r\n3")
    first, empty = voc.read_split(folder, "test")
    assert (first.objects, first.skipped) == ([labels.Object("red cell", [2, 1.5, 40, 30])], 1)
    assert empty.objects == []


def test_swapped_corners_are_mended(folder):
    (folder / "Annotations" / "0.xml").write_text(annotation(("cell", (30, 15, 10, 5))))
    found = voc.read_annotation(folder / "Annotations" / "0.xml", folder / "JPEGImages/0.jpg")
    assert (found.objects[0].box, found.mended, found.skipped) == ([5, 10, 15, 30], 1, 0)


def test_images_are_read_upright_and_in_eight_bits(tmp_path):
    upright, exif = np.zeros((40, 20, 3), np.uint8), Image.Exif()
    upright[:16, :8], exif[0x0112] = 200, 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / "turned.jpg", exif=exif, quality=100)
    Image.fromarray(np.uint16(upright[..., 0]) * 257).save(tmp_path / "deep.png")
    for name in ("turned.jpg", "deep.png"):
        np.testing.assert_allclose(labels.load_image(tmp_path / name), upright, atol=2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("Annotations/1.xml", None, "No such file"),
        ("Annotations/1.xml", "<annotation>", "line 1"),
        ("Annotations/1.xml", "<html/>", "must start with <annotation>"),
        ("Annotations/1.xml", annotation(("", (1, 1, 2, 2))), "object 1 has no <name>"),
        ("Annotations/1.xml", annotation(("a", ("1,5", 1, 2, 2))), "'1,5' as <xmin>"),
        ("Annotations/1.xml", annotation(("a", (1, 1, 2, "nan"))), "'nan' as <ymax>"),
        ("Annotations/1.xml", annotation(("a", (70, 1, 80, 2))), "object 1.*outside.*70 wide"),
        ("JPEGImages/0.jpg", None, "No such file"),
        ("JPEGImages/0.jpg", "text", "cannot identify"),
        ("ImageSets/Main/test.txt", None, "No such file"),
        ("ImageSets/Main/test.txt", "\n", "lists no images"),
    ],
)
def test_a_bad_file_is_named(folder, name, content, message):
    (folder / name).unlink()
    if content is not None:
        (folder / name).write_text(content)
    with pytest.raises(labels.DataError, match=f"{name}.*{message}"):
        voc.read_split(folder, "test")


def test_average_precision():
    """One class is found exactly, one after a false alarm, and the third never occurs."""
    boxes = [[0, 0, 10, 30], [20, 20, 30, 30], [50, 50, 60, 60]]
    example = labels.Example(None, (64, 64), list(map(labels.Object, "ab", boxes)))
    found = {"boxes": boxes, "labels": [1, 2, 2], "scores": [0.9, 0.5, 0.8]}
    by_class = evaluation.score([example], [found], ["a", "b", "c"]).result_by_class()
    assert {label: own["AP50"] for label, own in by_class.items()} == {1: 1, 2: 0.5}


def test_the_cap_on_detections_follows_the_data():
    boxes = [[0, x, 1, x + 1] for x in range(150)]
    example = labels.Example(None, (1, 150), [labels.Object("a", box) for box in boxes])
    found = {"boxes": boxes, "labels": [1] * 150, "scores": [0.9] * 150}
    assert evaluation.score([example], [found], ["a"]).result()["AP50"] == 1
    model = MaskRCNN(
        1, 48, [8, 16], [[12], [24]], False, max_detections=fit_max_detections([example])
    )
    assert model(tf.zeros([1, 48, 48, 3]))["boxes"].shape == (1, 150, 4)


SQUARE = np.zeros((40, 48), np.uint8, "F")
SQUARE[8:24, 4:20] = 1
PACKED = {"size": [40, 48], "counts": run_lengths.encode(SQUARE)["counts"].decode()}
COUNTED = {"size": [40, 48], "counts": [168, *[16, 24] * 15, 16, 1136]}


def write_coco(folder, **changes):
    """One square, stated in each way. `changes` are to the first annotation."""
    (folder / "annotations").mkdir(exist_ok=True)
    (folder / "train").mkdir(exist_ok=True)
    for name in "ab":
        Image.fromarray(SQUARE * 200).save(folder / "train" / f"{name}.png")
    square = {"image_id": 7, "category_id": 90, "bbox": [4, 8, 16, 16]}
    content = {
        "images": [{"id": 7, "file_name": "a.png"}, {"id": 3, "file_name": "b.png"}],
        "categories": [{"id": 2, "name": "never"}, {"id": 90, "name": "square"}],
        "annotations": [
            square | {"segmentation": [[4, 8, 20, 8, 20, 24, 4, 24]]} | changes,
            square | {"segmentation": PACKED},
            square | {"segmentation": COUNTED, "iscrowd": 1},
            square | {"segmentation": []},
        ],
    }
    coco.annotations_path(folder, "train").write_bytes(
        codecs.BOM_UTF8 + json.dumps(content).encode()
    )
    return folder


def test_coco_masks_of_every_kind(tmp_path):
    full, empty = coco.read_split(write_coco(tmp_path), "train")
    assert [(x.name, x.box) for x in full.objects] == [("square", [8, 4, 24, 20])] * 4
    for found in full.objects[:3]:
        np.testing.assert_array_equal(run_lengths.decode(found.mask), SQUARE)
    assert (full.objects[3].mask, len(full.learnt), empty.objects) == (None, 3, [])


def test_masks_are_scored(tmp_path):
    """One of two is found, after a false alarm. The crowd and the bare box are ignored."""
    examples = coco.read_split(write_coco(tmp_path), "train")
    some = {"boxes": [[8, 4, 24, 20]] * 2, "labels": [1, 1], "scores": [0.9, 0.5]}
    found = [
        some | {"masks": [np.roll(SQUARE, 20, 1), SQUARE]},
        {name: [] for name in [*some, "masks"]},
    ]
    metric = evaluation.score(examples, list(map(evaluation.compact, found)), ["square"], "masks")
    assert float(metric.result()["AP"]) == pytest.approx(0.5 * 51 / 101)


@pytest.mark.parametrize(
    ("file", "images"),
    [
        ("train/_annotations.coco.json", "train"),
        ("annotations/instances_train.json", "images/train"),
        ("annotations/instances_train.json", "images"),
    ],
)
def test_folders_of_roboflow_and_cvat(tmp_path, capsys, file, images):
    coco.annotations_path(write_coco(tmp_path), "train").rename(tmp_path / file)
    (tmp_path / images).parent.mkdir(exist_ok=True)
    (tmp_path / "train").rename(tmp_path / images)
    options = program._parse([str(tmp_path)])
    assert len(program._read(options.data, options.train_split)) == 2
    assert re.search("2 images, 3 boxes.*\n.*1 crowds left out", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("changes", "box"),
    [
        (
            {"bbox": [12, 8, 16, 4], "attributes": {"rotation": 90}, "segmentation": []},
            [2, 18, 18, 22],
        ),
        (
            {"bbox": [12, 8, 16, 4], "attributes": {"rotation": 0.0}, "segmentation": []},
            [8, 12, 12, 28],
        ),
        ({"bbox": [0, 0, 0, 0]}, [8, 4, 24, 20]),
        ({"bbox": [], "segmentation": [4, 8, 20, 8, 20, 24, 4, 24]}, [8, 4, 24, 20]),
        ({"bbox": [], "segmentation": [[4, 8], [20, 8], [20, 24], [4, 24]]}, [8, 4, 24, 20]),
    ],
)
def test_annotations_as_labelling_tools_write_them(tmp_path, changes, box):
    found = coco.read_split(write_coco(tmp_path, **changes), "train")[0].objects[0]
    assert found.box == box
    if changes.get("segmentation", True):
        np.testing.assert_array_equal(run_lengths.decode(found.mask), SQUARE)


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("a.png", np.uint16(100), 1000),
        ("a.tif", np.float32(0.1), 0.9),
        ("a.tif", np.float32(-9), 700),
    ],
)
def test_an_object_stays_visible_in_any_range(tmp_path, name, low, high):
    Image.fromarray(np.where(SQUARE, high, low)).save(tmp_path / name)
    image = labels.load_image(tmp_path / name)
    assert image[SQUARE == 0].max() < 30 < 220 < image[SQUARE == 1].min()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"categories": [{"id": 90, "name": x} for x in "ab"]}, "'a' and 'b' have one id, 90"),
        (
            {"annotations": [{"image_id": 7, "category_id": 90, "bbox": [0.2, 0.2, 0.8, 0.5]}]},
            "from 0 to 1",
        ),
    ],
)
def test_a_coco_file_that_cannot_be_meant_is_named(tmp_path, changes, message):
    path = coco.annotations_path(write_coco(tmp_path), "train")
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))
    with pytest.raises(labels.DataError, match=f"instances_train.json.*{message}"):
        coco.read_split(tmp_path, "train")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bbox": [4, 40, 16, 16]}, "outside.*48 wide and 40 high"),
        ({"image_id": 8}, "image_id, 8, is not listed"),
        ({"category_id": 3}, "category_id, 3, is not listed"),
        ({"bbox": [1, 2, 3]}, "four numbers"),
        ({"segmentation": [[0, 0, 1e9, 0, 5, 5]]}, "far outside"),
        ({"segmentation": {"size": [40, 48]}}, "has no 'counts'"),
        ({"segmentation": PACKED | {"size": [4, 4]}}, "the image has"),
        ({"segmentation": COUNTED | {"counts": [5, 5]}}, "do not add up"),
        ({"segmentation": PACKED | {"counts": "55"}}, "do not add up"),
    ],
)
def test_a_bad_coco_annotation_is_named(tmp_path, changes, message):
    with pytest.raises(labels.DataError, match=f"instances_train.json: annotation 1.*{message}"):
        coco.read_split(write_coco(tmp_path, **changes), "train")


@pytest.mark.parametrize("text", ["", '{"images": [', "[]", "{}"])
def test_a_broken_coco_file_is_named(tmp_path, text):
    coco.annotations_path(write_coco(tmp_path), "train").write_text(text)
    with pytest.raises(labels.DataError, match=r"instances_train\.json"):
        coco.read_split(tmp_path, "train")


def test_nuclei_become_coco(tmp_path):
    mask = np.pad(SQUARE, [(0, 216), (0, 208)])
    for part in ("0a/images/0a", "0a/masks/x", "f3/images/f3", "f3/masks/x", "f3/masks/y"):
        (tmp_path / part).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(mask * 255).save(tmp_path / f"{part}.png")
    nuclei.convert(tmp_path, tmp_path / "coco")
    [train], [test] = (coco.read_split(tmp_path / "coco", split) for split in ("train", "test"))
    assert (len(train.objects), len(test.objects)) == (2, 1)
    np.testing.assert_array_equal(run_lengths.decode(test.objects[0].mask), mask)


def test_the_pyramid_follows_the_boxes():
    assert fit_pyramid(np.linspace(8, 40, 99))[0] == [4, 8, 16]
    strides, sizes = fit_pyramid(np.linspace(40, 200, 99))
    assert strides == [16, 32]
    np.testing.assert_allclose([sizes[0][0], sizes[-1][-1]], [40, 200], 0.1)


def tiny_model():
    keras.utils.set_random_seed(0)
    return MaskRCNN(1, 48, [8, 16], [[12, 16], [24, 32]], has_masks=True)


def test_training_compiles_once_in_mixed_precision(tmp_path):
    examples = coco.read_split(write_coco(tmp_path), "train")
    with keras_helpers.dtype_policy("mixed_bfloat16"):
        model = tiny_model()
    model.compile(keras.optimizers.SGD(1e-3), jit_compile=True)
    step = tf.function(model.train_step, jit_compile=True)
    batches = data.batches(examples, ["square"], 48, (48, 48), 1, range(4), 0)
    losses = [list(step(batch).values()) for batch in batches]
    assert np.isfinite(losses).all()
    assert np.min(losses[-1]) > 0
    assert model.jit_compile
    assert step.experimental_get_tracing_count() <= 2  # The first trace makes the variables.


@pytest.mark.slow
def test_a_tiny_model_takes_every_route(tmp_path):
    examples, model = coco.read_split(write_coco(tmp_path), "train"), tiny_model()
    images = np.random.default_rng(0).uniform(0, 255, (1, 48, 48, 3)).astype("f")
    found = {x.name: x.run(images) for x in routes.every_route(model, tmp_path, (48, 48), examples)}
    expected, rough = found.pop("The trained model"), found.pop("LiteRT, int8")
    assert (len(found), expected["counts"][0] > 3, rough["counts"][0] > 3) == (6, True, True)
    assert np.abs(rough["scores"][0, 0] - expected["scores"][0, 0]) < 0.03
    for name, own in found.items():
        for key in ("boxes", "scores", "labels", "masks"):
            np.testing.assert_allclose(own[key][0, :3], expected[key][0, :3], 0, 2e-3, err_msg=name)
