# shellcheck shell=bash
# Sourced from the source root. Installs the groups of scripts/packages.txt.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

packages_of() {
  awk -v groups=" $* " 'index(groups, " " $1 " ") { for (i = 2; i <= NF; ++i) print $i }' \
    scripts/packages.txt | sed 's/[=~].*//' | sort -u
}

# The address that this machine gets Debian's packages from, unless DEBIAN_MIRROR gives another.
debian_mirror() {
  local mirror=${DEBIAN_MIRROR-}
  # shellcheck disable=SC2016 # apt expands it
  [[ $mirror ]] || mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  if [[ -z $mirror ]]; then
    echo "apt knows no source of Debian's packages: run apt-get update, or set DEBIAN_MIRROR" >&2
    return 2
  fi
  echo "${mirror%/}"
}

is_available() {
  [[ $(LC_ALL=C apt-cache policy "$1") == *Candidate:\ [0-9]* ]]
}

# Prints those packages of the groups that are not installed, less the optional ones that apt lacks.
missing_packages() {
  local entry package installed
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
  packages_of "$@" | while read -r entry; do
    package=${entry%'?'}
    # An Arm host's own compiler builds the NEON backend.
    [[ $package == g++-aarch64-linux-gnu && $(uname -m) == aarch64 ]] && continue
    grep -qxF "$package" <<<"$installed" && continue
    if [[ $entry == "$package" ]] || is_available "$package"; then echo "$package"; fi
  done
}

install_groups() {
  if ! command -v dpkg-query >/dev/null; then
    echo "Not Debian: install the equivalents of scripts/packages.txt yourself" >&2
    return 0
  fi
  [[ $(missing_packages "$@") ]] || return 0
  as_root apt-get update -qq >&2
  # Only now does apt know which of the optional ones there are.
  local missing
  mapfile -t missing < <(missing_packages "$@")
  echo "Installing ${missing[*]}" >&2
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}
