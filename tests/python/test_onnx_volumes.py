import json

import numpy as np
import onnx
import onnxruntime
import pytest

import libunet

CHANNELS, CLASSES = 2, 5
PATCH, WIDTHS = [6, 16, 12], [6, 10, 10]
KERNELS, STRIDES = [[1, 3, 3], [3, 3, 3], [3, 1, 3]], [[1, 1, 1], [1, 2, 2], [2, 2, 1]]


def shapes_of(residual, axes):
    """The tensors of nnU-Net's network, with one convolution or block in each stage."""
    shapes = {}

    def conv_norm(name, inputs, outputs, kernel, bias=True):
        shapes[f"{name}.conv.weight"] = [outputs, inputs, *kernel[-axes:]]
        shapes.update({f"{name}.{key}": [outputs] for key in ["norm.weight", "norm.bias", *["conv.bias"] * bias]})

    if residual:
        conv_norm("encoder.stem.convs.0", CHANNELS, WIDTHS[0], KERNELS[0])
    for stage, (inputs, width) in enumerate(zip([WIDTHS[0] if residual else CHANNELS, *WIDTHS], WIDTHS, strict=False)):
        name = f"encoder.stages.{stage}"
        conv_norm(f"{name}.blocks.0.conv1" if residual else f"{name}.0.convs.0", inputs, width, KERNELS[stage])
        if residual:
            conv_norm(f"{name}.blocks.0.conv2", width, width, KERNELS[stage])
        if residual and inputs != width:
            conv_norm(f"{name}.blocks.0.skip.1", inputs, width, [1, 1, 1], bias=False)
    for level, stage in enumerate([1, 0]):
        width = WIDTHS[stage]
        conv_norm(f"decoder.stages.{level}.convs.0", 2 * width, width, KERNELS[stage])
        shapes[f"decoder.transpconvs.{level}.weight"] = [WIDTHS[stage + 1], width, *STRIDES[stage + 1][-axes:]]
        shapes[f"decoder.transpconvs.{level}.bias"] = [width]
        shapes[f"decoder.seg_layers.{level}.weight"] = [CLASSES, width, *[1] * axes]
        shapes[f"decoder.seg_layers.{level}.bias"] = [CLASSES]
    return shapes


def plans_of(residual, axes):
    layers = {
        "n_stages": 3,
        "features_per_stage": WIDTHS,
        "kernel_sizes": [kernel[-axes:] for kernel in KERNELS],
        "strides": [stride[-axes:] for stride in STRIDES],
        "n_blocks_per_stage" if residual else "n_conv_per_stage": 1,
        "n_conv_per_stage_decoder": 1,
    }
    configuration = {
        "patch_size": PATCH[-axes:],
        "spacing": [1.0] * axes,
        "normalization_schemes": ["NoNormalization"] * CHANNELS,
        "use_mask_for_norm": [False] * CHANNELS,
        "architecture": {
            "network_class_name": "ResidualEncoderUNet" if residual else "PlainConvUNet",
            "arch_kwargs": layers,
        },
    }
    return {
        "transpose_forward": [0, 1, 2],
        "foreground_intensity_properties_per_channel": {str(channel): {} for channel in range(CHANNELS)},
        "configurations": {"own": configuration},
    }


@pytest.fixture
def volume_model(noisy_model, tmp_path):
    """Makes a model of volumes with noise for its weights, from the description of a model of images."""

    def make(residual, axes, folds):
        content = noisy_model().read_bytes()
        metadata = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]
        volume = {"configuration": "own", "mirror_axes": [False] * 3}
        dataset = {"channel_names": {"0": "a", "1": "b"}, "labels": {"background": 0, "c": 1, "d": 2, "e": 3, "f": 4}}
        metadata |= {
            "libunet.format": "4",
            "libunet.model": json.dumps(json.loads(metadata["libunet.model"]) | {"volume": volume, "members": folds}),
            "libunet.plans": json.dumps(plans_of(residual, axes)),
            "libunet.dataset": json.dumps(dataset),
        }
        header, values, random = {"__metadata__": metadata}, b"", np.random.default_rng(0)
        for prefix in [f"fold_{fold}." for fold in range(folds)] if folds > 1 else [""]:
            for name, shape in shapes_of(residual, axes).items():
                noise = random.normal(name.endswith("norm.weight"), 0.2, shape).astype(np.float32).tobytes()
                offsets = [len(values), len(values) + len(noise)]
                header[prefix + name] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
                values += noise
        text = json.dumps(header).encode()
        path = tmp_path / "volumes.safetensors"
        path.write_bytes(len(text).to_bytes(8, "little") + text + values)
        return path

    return make


@pytest.mark.parametrize(("residual", "axes", "folds"), [(False, 3, 1), (True, 3, 2), (False, 2, 2), (True, 2, 1)])
def test_onnx_runtime_gives_the_labels_of_a_patch(residual, axes, folds, volume_model, run_tool, tmp_path):
    model = volume_model(residual, axes, folds)
    run_tool("unet_export", model, "--onnx", tmp_path / "model.onnx")
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert session.get_inputs()[0].shape == ["batch", CHANNELS, *PATCH[-axes:]]
    plans = json.loads(session.get_modelmeta().custom_metadata_map["plans"])
    assert plans["configurations"]["own"]["patch_size"] == PATCH[-axes:]

    scan = np.random.default_rng(1).normal(size=(CHANNELS, *PATCH)).astype(np.float32)
    logits = session.run(None, {"images": scan[None] if axes == 3 else scan.swapaxes(0, 1)})[0]
    want = libunet.Model(model, device="cpu").predict_volume(scan, (1, 1, 1))
    assert np.bincount(want.ravel()).max() < 0.8 * want.size
    assert np.count_nonzero(logits.argmax(1).reshape(PATCH) != want) <= 1  # a near tie


def test_a_graph_of_volumes_takes_no_other_size(volume_model, run_tool, tmp_path):
    words = [volume_model(False, 3, 1), "--onnx", tmp_path / "model.onnx", "--size", 32]
    assert "volumes" in run_tool("unet_export", *words, status=2)
    assert not (tmp_path / "model.onnx").exists()
