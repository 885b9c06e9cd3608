#!/usr/bin/env bash
# Installs libunet as a new user would, each way in a Debian root that has nothing else. It needs
# root, and what `make wheel package` has built; the last two ways build HEAD, for the CPU.
# Usage: bare_roots.sh [wheel] [deb] [make] [git]; by default all.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
"$repository/cmake/packages.sh" roots
work=$(mktemp -d -p /var/tmp)
exec 3>&1
trap '[ $? -eq 0 ] || tail -n 40 "$work/last.log" >&3; rm -rf --one-file-system "$work"' EXIT
cd "$work"
[ $# -gt 0 ] || set -- wheel deb make git

# inside PACKAGES... <SCRIPT: runs it in a fresh root with those packages. File 3 is the terminal.
inside() {
  cp -a base root
  cp -r given root/given
  cat >root/script
  # The mounts end with the process. A mirror may need this machine's certificates.
  unshare --mount bash -ec '
    mount -t proc proc root/proc && mount --rbind /dev root/dev
    mount --bind -o X-mount.mkdir "$(ccache --get-config cache_dir)" root/root/.cache/ccache
    exec chroot root env -i HOME=/root PATH=/env/bin:/usr/sbin:/usr/bin:/sbin:/bin \
      DEBIAN_FRONTEND=noninteractive PIP_CERT=/given/ca-certificates.crt bash -exo pipefail -c \
      "apt-get update -qq; apt-get install -y -qq --no-install-recommends $*; cd; . /script"' - "$@" </dev/null
  rm -rf --one-file-system root
}

debootstrap --variant=minbase bookworm base >last.log 2>&1
cp /etc/hosts base/etc
mkdir given
cp /etc/ssl/certs/ca-certificates.crt given
git clone -q --bare "$repository" given/libunet.git
cat >given/try <<'SCRIPT'
unet_shapes data --count 40 --size 48
unet_train data --arch tiny --devices cpu,cpu --batch-size 8 --epochs 25 --lr 3e-3 --out run
unet_predict run data/images --out masks
test -s masks/0039.png
[ ! -d /env ] || python -c 'import libunet; assert libunet.Model("run").predict("data/images/0000.png").max() > 0'
SCRIPT

for way in "$@"; do
  echo "== $way"
  SECONDS=0
  case $way in
    wheel)
      cp "$repository"/build/wheel/*.whl given
      inside python3-venv <<'SCRIPT'
python3 -m venv /env
SECONDS=0
pip install /given/*.whl
echo "the wheel installed in $SECONDS s" >&3
. /given/try
unet_doctor | tee before >&3
grep -F "pip install 'libunet[cuda]'" before
pip install 'libunet[cuda]'
unet_doctor | tee after >&3
grep 'NCCL 2.*cuDNN 9.*cuBLAS 13' after
[ "$(grep -E 'missing|no GPU' after)" = "no GPU: no NVIDIA driver is installed" ]
SCRIPT
      ;;
    deb)
      cp "$repository"/build/package/*.deb given
      inside '/given/*.deb' <<<'. /given/try'
      ;;
    make)
      inside git make <<<'git clone /given/libunet.git; cd libunet; make demo; make test'
      ;;
    git)
      inside git python3-venv <<<'python3 -m venv /env; pip install git+file:///given/libunet.git; . /given/try'
      ;;
    *) echo "there is no way '$way'" >&2; exit 2 ;;
  esac >last.log 2>&1
  echo "ok, in $SECONDS s"
done
