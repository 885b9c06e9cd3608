"""Open what a run writes with the programs that its users will: TensorBoard's reader, and a browser.

The class and file names are chosen to do harm if they were ever taken for markup or a formula.
"""

import argparse
import csv
import io
import subprocess
import tempfile
from html.parser import HTMLParser
from pathlib import Path

from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

NAMES = ["<script>document.title='ran'</script>", "=1+1", '"><img src=x>', "@a;b"]
STEM = "<script>=1+1"
EPOCHS = 3


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def run(*command):
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


def check_log(folder):
    log = EventAccumulator(str(folder), {"images": 0}).Reload()
    rows = list(csv.DictReader((folder / "history.csv").open()))
    for name in ("train_loss", "valid_loss", "dice", "iou:=1+1"):
        assert [event.step for event in log.Scalars(name)] == list(range(1, EPOCHS + 1))
        for event, row in zip(log.Scalars(name), rows, strict=True):
            assert abs(event.value - float(row[name])) < 1e-6
    assert len(log.Scalars(f"iou_by_class/{NAMES[0]}")) == EPOCHS
    pictures = [Image.open(io.BytesIO(event.encoded_image_string)) for event in log.Images("predictions/worst")]
    assert [picture.convert("RGB").size for picture in pictures] == [(3 * 64, 64)] * EPOCHS


def check_page(report, screenshot):
    browser = ["chromium", "--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1200,2000"]
    page = Page(run(*browser, "--dump-dom", report.as_uri()))
    assert all(name in page.text for name in [*NAMES, STEM])
    assert not any(tag in ("script", "link", "iframe") for tag, _ in page.tags)
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert len(sources) == 6 and all(source.startswith("data:image/png") for source in sources)
    run(*browser, f"--screenshot={screenshot}", report.as_uri())


def check_csv(path):
    fields = [field for row in csv.reader(path.open()) for field in row]
    assert any("=1+1" in field for field in fields)
    assert not any(field.startswith(("=", "+", "-", "@")) for field in fields)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True)
    tools = parser.parse_args().bin.resolve()
    with tempfile.TemporaryDirectory() as name:
        data, out = Path(name) / "data", Path(name) / "run"
        run(tools / "unet_shapes", data, "--count", 100, "--size", 64)
        (data / "codes.txt").write_text("\n".join(NAMES))
        for kind in ("images", "masks"):
            (data / kind / "0000.png").rename(data / kind / f"{STEM}.png")
        (data / "valid.txt").write_text(f"{STEM}\n0001\n")
        train = [tools / "unet_train", data, "--arch", "tiny", "--batch-size", 4, "--metrics", "dice,iou:=1+1"]
        for epochs in (1, EPOCHS):
            run(*train, "--epochs", epochs, "--out", out, "--resume")
        run(tools / "unet_eval", out, data, "--csv", out / "scores.csv")
        check_log(out)
        check_page(out / "report.html", tools.parent / "report.png")
        check_csv(out / "history.csv")
        check_csv(out / "scores.csv")
    print(f"the log, the report and the CSV files are sound; look at {tools.parent / 'report.png'}")


if __name__ == "__main__":
    main()
