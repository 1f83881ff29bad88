# shellcheck shell=bash
# The first process of the namespaces that scripts/try-on makes: makes the root, and runs the command.
set -euo pipefail
if (($$ != 1)); then
  echo "This is a part of scripts/try-on" >&2
  exit 2
fi
folder=$1 cache=$2 mirror=$3 release=$4
shift 4
root=$folder/root
umask 022

make_root() {
  local options=(--variant=minbase)
  [[ -z $cache ]] || options+=("--cache-dir=$cache/debs/$release")
  echo "Making a root of $release from $mirror" >&2
  rm -rf --one-file-system "$root"
  if ! debootstrap "${options[@]}" "$release" "$root" "$mirror" >"$folder/debootstrap.log" 2>&1; then
    tail "$folder/debootstrap.log" >&2
    echo "debootstrap could not make a root of $release" >&2
    exit 2
  fi
  # Packages start no services here, and need not survive a power cut.
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
  echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/try-on"
  touch "$folder/complete"
}

# Of an earlier run's tree, a reused root keeps only the build folder.
move_tree_in() {
  [[ ! -d $root/assay/build ]] || mv "$root/assay/build" "$folder/tree"
  rm -rf --one-file-system "$root/assay"
  mv "$folder/tree" "$root/assay"
}

[[ -z $cache ]] || mkdir -p "$cache"/{ccache,pocl,"debs/$release"}
[[ -f $folder/complete ]] || make_root
move_tree_in
cp --dereference --remove-destination /etc/hosts /etc/resolv.conf "$root/etc"

mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
mount --rbind /sys "$root/sys"
mount --rbind /dev "$root/dev"
mount -t tmpfs tmpfs "$root/dev/shm"
if [[ $cache ]]; then
  mount --bind "$cache/debs/$release" "$root/var/cache/apt/archives"
  for compiler in ccache pocl; do
    mount --bind -o X-mount.mkdir "$cache/$compiler" "$root/root/.cache/$compiler"
  done
  export CCACHE_BASEDIR=/assay CCACHE_NOHASHDIR=true
fi

# Linux refuses user namespaces in a chroot, unless that is the root of the mount namespace.
cd "$root"
mount --no-mtab --move . /
# Not exec: this shell stays to collect orphans.
chroot . env --chdir=/assay -- "$@" || exit
