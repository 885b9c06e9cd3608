"""Annotation tools' exports, against masks that NumPy draws."""

import base64
import io
import json
import resource
import subprocess

import numpy as np
import pytest
from PIL import Image
from sets import QUICK, SIZE, STEMS, geo_tags, photo, read, refusal, save, save_pairs

from libunet._tools import tool

Y, X = np.mgrid[: SIZE[0], : SIZE[1]] + 0.5


def star(seed, x, y, radius):
    random = np.random.default_rng(seed)
    angles = np.sort(random.uniform(0, 2 * np.pi, 11))
    return [x, y] + random.uniform(0.6, 1, (11, 1)) * radius * np.c_[np.cos(angles), np.sin(angles)]


def inside(polygon):
    """By the winding of the angles that the edges subtend."""
    angles = np.arctan2(polygon[:, 1, None, None] - Y, polygon[:, 0, None, None] - X)
    turns = (np.roll(angles, -1, 0) - angles + np.pi) % (2 * np.pi) - np.pi
    return np.rint(turns.sum(0) / (2 * np.pi)) % 2 == 1


def turned(x, y, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return (X - x) * cos + (Y - y) * sin, (Y - y) * cos - (X - x) * sin


def near_line(points, width):
    near = np.zeros(SIZE, bool)
    for (x0, y0), (x1, y1) in zip(points, points[1:], strict=False):
        along = np.clip(((X - x0) * (x1 - x0) + (Y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2), 0, 1)
        near |= np.hypot(X - x0 - along * (x1 - x0), Y - y0 - along * (y1 - y0)) < width / 2
    return near


def lengths(bits):
    return np.diff(np.r_[0, np.flatnonzero(np.diff(np.r_[0, bits, 2]))]).tolist()


def painted(*layers):
    mask = np.zeros(SIZE, np.uint8)
    for label, where in layers:
        mask[where] = label
    return mask


LARGE, SMALL, EDGE = star(0, 20, 20, 19), np.round(star(1, 20, 20, 7), 2), star(2, 52, 5, 12)
STARS = painted((2, inside(LARGE)), (1, inside(SMALL)), (1, inside(EDGE)))
NOISE = np.random.default_rng(3).random(SIZE) < 0.4


def coco(names, outlines=((7, SMALL), (9, LARGE), (7, EDGE)), size=SIZE):
    annotations = [
        {
            "image_id": f"id{i}",
            "category_id": category,
            "segmentation": shape if isinstance(shape, dict) else [shape.ravel().tolist()],
        }
        for i in range(len(names))
        for category, shape in outlines
    ]
    images = [{"id": f"id{i}", "file_name": name, "height": size[0], "width": size[1]} for i, name in enumerate(names)]
    categories = [
        {"id": 9, "name": "road", "supercategory": "all"},
        {"id": 7, "name": "tree"},
        {"id": 0, "name": "all"},
    ]
    return {"annotations": annotations, "categories": categories, "images": images}


def assert_masks(seen, classes, mask, stem="a1"):
    assert seen.summary["classes"] == ["background", *classes]
    np.testing.assert_array_equal(seen.targets[stem], mask)


def test_coco_in_parts_with_names_from_windows(root):
    for part, stems in (("train", STEMS[:3]), ("val", STEMS[3:]), ("test", ["x"])):
        save_pairs(root, f"{part}2017/{{}}.png", None, stems)
        save(root / f"annotations/instances_{part}2017.json", coco([f"C:\\data\\{stem}.png" for stem in stems]))
    save(root / "annotations/captions_train2017.json", {"images": [], "annotations": [{"caption": "a"}]})
    seen = read(root)
    assert_masks(seen, ["tree", "road"], STARS)
    assert (sorted(seen.images), seen.valid) == (STEMS, ["a4"])
    assert "overlap" in seen.summary["labels"]
    np.testing.assert_array_equal(read(root, "--multilabel").targets["road/a1"], 255 * inside(LARGE))


def test_coco_run_lengths_and_scaled_outlines(root):
    save_pairs(root, mask=None, stems=["a1"])
    save(root / "labels.json", coco(["a1.png"], [(9, {"size": SIZE, "counts": lengths(NOISE.ravel("F"))})]))
    assert_masks(read(root), ["tree", "road"], 2 * NOISE)
    # As pycocotools encodes this block.
    save(root / "labels.json", coco(["a1.png"], [(7, {"size": SIZE, "counts": "m37Q1000[n1"})]))
    assert_masks(read(root), ["tree", "road"], painted((1, np.s_[5:12, 3:6])))
    save(root / "labels.json", coco(["a1.png"], [(9, 3 * LARGE)], (120, 168)))
    seen = read(root)
    assert_masks(seen, ["tree", "road"], 2 * inside(LARGE))
    assert "labelled at 120x168" in seen.warnings
    save(root / "labels.json", coco(["a1.png"], size=SIZE[::-1]))
    assert "aspect" in refusal(root)


def test_names_are_looked_up_in_the_codes(root):
    save_pairs(root, mask=None)
    save(root / "labels.json", coco(["a1.png", "a2.png"]))
    save(root / "codes.txt", "road\nsky\ntree")
    seen = read(root)
    assert_masks(seen, ["road", "sky", "tree"], np.choose(STARS, [0, 3, 1]))
    assert "a3.png has no labels and is left out (2 images)" in seen.warnings
    assert not read(root, "--missing-masks", "background").targets["a3"].any()
    save(root / "codes.txt", "background\nroad")
    assert "labels.json: it has the class 'tree'" in refusal(root)


def test_yolo(root):
    for part, stems in (("train", STEMS[:3]), ("valid", STEMS[3:])):
        save_pairs(root, f"{part}/images/{{}}.png", None, stems)
    lines = [f"{c} {' '.join(map(str, (p / SIZE[::-1]).ravel()))}" for c, p in ((0, SMALL), (1, LARGE), (0, EDGE))]
    save(root / "train/labels/a1.txt", "\ufeff" + "\r\n".join(lines))
    save(root / "data.yaml", "train: ../train/images\nval: ../valid/images\nnames:\n  0: tree\n  1: road\n")
    seen = read(root)
    assert_masks(seen, ["tree", "road"], STARS)
    assert seen.valid == ["a4"] and not seen.targets["a2"].any()
    for line, cause in (
        ("5 .1 .1 .2 .2 .3 .1", "names"),
        ("0 10 10 30 10 20 30", "shares"),
        ("0 .5 .5 .2 .2", "boxes"),
    ):
        save(root / "train/labels/a1.txt", line)
        assert cause in refusal(root)
    assert read(root, "--boxes").targets["a1"].sum() == 8 * 12


def test_labelme(root):
    save_pairs(root, "{}.png", None, ["a1"])
    png = io.BytesIO()
    Image.fromarray(NOISE[:8, :9]).save(png, "PNG")
    line = [(3.2, 30.1), (20.4, 36.3), (40.1, 25.2)]
    shapes = [
        {"label": "b", "points": SMALL.tolist()},
        {"label": "a", "points": LARGE.tolist(), "shape_type": "polygon"},
        {"label": "c", "points": line, "shape_type": "linestrip"},
        {
            "label": "b",
            "points": [[45, 2], [53, 9]],
            "shape_type": "mask",
            "mask": base64.b64encode(png.getvalue()).decode(),
        },
        {"label": "__ignore__", "points": [[50, 38], [44, 30]], "shape_type": "rectangle"},
        {"label": "a", "points": [[1, 1]], "shape_type": "point"},
    ]
    save(root / "a1.json", {"shapes": shapes, "imagePath": "..\\old name.png", "imageData": None})
    want = painted((2, inside(SMALL)), (1, inside(LARGE)), (3, near_line(line, 3)), (255, np.s_[30:38, 44:50]))
    want[2:10, 45:54][NOISE[:8, :9]] = 2
    seen = read(root, "--line-width", 3)
    assert_masks(seen, ["a", "b", "c"], want)
    assert "has points" in seen.warnings


def test_via(root):
    save_pairs(root, "{}.png", None, ["a1"])
    shapes = {
        "b": {"name": "polygon", "all_points_x": list(LARGE[:, 0]), "all_points_y": list(LARGE[:, 1])},
        "a": {"name": "ellipse", "cx": 30, "cy": 20, "rx": 15, "ry": 6, "theta": np.radians(30)},
    }
    regions = [
        {"shape_attributes": shape, "region_attributes": {"kind": name, "by": "x"}} for name, shape in shapes.items()
    ]
    save(
        root / "project.json",
        {"_via_settings": {}, "_via_img_metadata": {"k": {"filename": "a1.png", "regions": regions}}},
    )
    assert "by, kind; --class-field" in refusal(root)
    u, v = turned(30, 20, 30)
    assert_masks(
        read(root, "--class-field", "kind"), ["a", "b"], painted((2, inside(LARGE)), (1, np.hypot(u / 15, v / 6) < 1))
    )


def test_cvat(root):
    save_pairs(root, mask=None, stems=["a1", "a2"])
    labels = "".join(
        f"<label><name>{name}</name><attributes><attribute><name>x</name></attribute></attributes></label>"
        for name in ("z", "a &amp; b")
    )
    save(
        root / "annotations.xml",
        f"""<annotations><meta><project><labels>{labels}</labels></project></meta>
        <image name="a1.png" subset="Train" width="56" height="40">
          <box label="z" xtl="10" ytl="10" xbr="40" ybr="20" rotation="25" z_order="1"/>
          <mask label="a &amp; b" rle="{", ".join(map(str, lengths(NOISE[5:25, 8:30].ravel())))}"
                left="8" top="5" width="22" height="20"/>
        </image><image name="a2.png" subset="Validation" width="56" height="40"/></annotations>""",
    )
    u, v = turned(25, 15, 25)
    want = np.zeros(SIZE, np.uint8)
    want[5:25, 8:30] = 2 * NOISE[5:25, 8:30]
    want[(abs(u) < 15) & (abs(v) < 5)] = 1
    seen = read(root)
    assert_masks(seen, ["z", "a & b"], want)
    assert seen.valid == ["a2"]


def test_geojson_in_degrees_over_another_projection(root):
    corner, radius = np.array([1.2e6, 6.1e6]), 6378137
    save(root / "images/pan_1.tif", photo(0), extratags=geo_tags(3857, corner, 2))

    def feature(name, *rings):
        east, north = (np.array(rings) * [2, -2] + corner).transpose(2, 0, 1) / radius
        degrees = np.degrees(np.dstack([east, 2 * np.arctan(np.exp(north)) - np.pi / 2]))
        return {"properties": {"class": name}, "geometry": {"type": "Polygon", "coordinates": degrees.tolist()}}

    save(root / "labels/pan_1.geojson", {"features": [feature("lake", LARGE, SMALL), feature("field", EDGE)]})
    lake = inside(LARGE) ^ inside(SMALL)
    seen = read(root)
    assert_masks(seen, ["object"], lake | inside(EDGE), "pan_1")
    assert "--class-field class" in seen.warnings
    assert_masks(
        read(root, "--class-field", "class"), ["field", "lake"], painted((2, lake), (1, inside(EDGE))), "pan_1"
    )

    # Metres with no crs are not degrees; and over a plain image, degrees are not pixels.
    save(root / "labels/pan_1.geojson", {"type": "Polygon", "coordinates": [(LARGE + corner).tolist()]})
    assert "degrees" in refusal(root)
    save(root / "images/pan_1.tif", photo(0))
    assert "none of its shapes covers a pixel" in refusal(root)


def test_eval_draws_as_the_run_did(root, run_tool, tmp_path):
    save_pairs(root, "{}.png", None)
    line = {"type": "LineString", "coordinates": [[0, 20], [56, 20]]}
    for stem in STEMS:
        save(root / f"{stem}.geojson", [{"properties": {"classification": {"name": "cut"}}, "geometry": line}])
    words = ["--class-field", "classification", "--line-width", 2, "--resize", "tile", "--size", 32]
    trained = run_tool(
        "unet_train", root, *QUICK, *words, "--epochs", 4, "--class-weights", "1,0", "--out", tmp_path / "run"
    )
    scored = run_tool("unet_eval", tmp_path / "run", root, "--json")
    assert [(one["name"], one["count"]) for one in json.loads(scored.splitlines()[0])["classes"]] == [
        ("background", 38 * 56),
        ("cut", 2 * 56),
    ]
    assert "never predicts the class cut" in trained and "never predicts cut" in scored


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 9}">' for n in range(9))
HOSTILE = {
    "cut.json": lambda: json.dumps(coco(["a1.png"]))[:-40],
    "deep.json": lambda: '{"images":' + "[" * 10**6,
    "types.json": lambda: '{"images":[{"id":[],"file_name":3}]}',
    "runs.json": lambda: json.dumps(coco(["a1.png"], [(7, {"size": SIZE, "counts": [5, 10**11]})])),
    "wide.json": lambda: '{"images":[],"info":[' + "{}," * 10**7 + "0]}",
    "a1.geojson": lambda: '{"features":[{"geometry":{"type":"Polygon","coordinates":[[[1e300,0],[0,1],[1,1]]]}}]}',
    "annotations.xml": lambda: "<annotations>" + "<a>" * 10**6,
    "laughs/annotations.xml": lambda: f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><annotations>&e9;</annotations>',
    "data.yaml": lambda: "names: " + "[" * 10**5,
    "long/data.yaml": lambda: "a: b\n" * 10**6,
    "laughs/data.yaml": lambda: "a0: &a0 [x]\n"
    + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
    + "names: *a30",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_damaged_files_are_refused_in_bounded_memory(root, name):
    save_pairs(root, mask=None, stems=["a1"])
    save(root / name, HOSTILE[name]())
    done = subprocess.run(
        [tool("unet_train"), root, *QUICK, "--dry-run"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30)),
    )
    assert done.returncode == 2 and name in done.stderr and len(done.stderr) < 600, done.stderr
