"""The Faster R-CNN example, on generated images and without a download."""

import codecs

import numpy as np
import pytest
from PIL import Image

from examples.faster_rcnn import data, evaluation, voc
from tests.support import processes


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
        "\nAP50 ",
        "other settings",
    ]:
        assert line in output
    assert (folder / "resumed" / "0.jpg").exists()


def test_both_poolers_give_the_same_scores():
    from examples.faster_rcnn.head import BoxHead

    rng, head = np.random.default_rng(0), BoxHead(2, 320)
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
    assert (first.names, first.boxes, first.skipped) == (["red cell"], [[2, 1.5, 40, 30]], 1)
    assert empty.boxes == []


def test_swapped_corners_are_mended(folder):
    (folder / "Annotations" / "0.xml").write_text(annotation(("cell", (30, 15, 10, 5))))
    found = voc.read_annotation(folder / "Annotations" / "0.xml", folder)
    assert (found.boxes, found.mended, found.skipped) == ([[5, 10, 15, 30]], 1, 0)


def test_images_are_read_upright_and_in_eight_bits(tmp_path):
    upright, exif = np.zeros((40, 20, 3), np.uint8), Image.Exif()
    upright[:16, :8], exif[0x0112] = 200, 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / "turned.jpg", exif=exif, quality=100)
    Image.fromarray(np.uint16(upright[..., 0]) * 257).save(tmp_path / "deep.png")
    for name in ("turned.jpg", "deep.png"):
        np.testing.assert_allclose(data.load_image(str(tmp_path / name)), upright, atol=2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("Annotations/1.xml", None, "No such file"),
        ("Annotations/1.xml", "<annotation>", "line 1"),
        ("Annotations/1.xml", "<html/>", "must start with <annotation>"),
        ("Annotations/1.xml", annotation(("", (1, 1, 2, 2))), "object 1 has no <name>"),
        ("Annotations/1.xml", annotation(("a", ("1,5", 1, 2, 2))), "'1,5' as <xmin>"),
        ("Annotations/1.xml", annotation(("a", (1, 1, 2, "nan"))), "'nan' as <ymax>"),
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
    with pytest.raises(voc.DataError, match=f"{name}.*{message}"):
        voc.read_split(folder, "test")


def test_average_precision():
    """One class is found exactly, one after a false alarm, and the third never occurs."""
    example = voc.Example(None, [[0, 0, 10, 30], [20, 20, 30, 30]], ["a", "b"], [False, False])
    boxes = np.float32([*example.boxes, [50, 50, 60, 60]])
    found = {"boxes": boxes, "labels": np.array([1, 2, 2]), "scores": np.float32([0.9, 0.5, 0.8])}
    precisions = evaluation.average_precisions([example], [found], ["a", "b", "c"])
    assert precisions == pytest.approx({"a": 1, "b": 0.5})
