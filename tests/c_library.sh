#!/usr/bin/env bash
# libunet.so exports what its header declares and nothing else, and needs only what inference does.
# Usage: c_library.sh LIBRARY HEADER
set -euo pipefail
diff <(nm -D --defined-only "$1" | cut -d' ' -f3 | sort) <(grep -oP '\bunet_\w+(?=\()' "$2" | sort -u)
needed=$(ldd "$1")
! grep -E 'cudnn|cublas|nccl|gloo|curl|proto|onnx|zip|jpeg|png|tiff' <<<"$needed"
