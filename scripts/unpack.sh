# shellcheck shell=bash
# Sourced from the source root, after scripts/packages.sh. Unpacks Debian's packages into a folder,
# without installing them, so they may be of any release and architecture.

debian_keyring=/usr/share/keyrings/debian-archive-keyring.gpg

# Usage: unpack_packages RELEASE ARCHITECTURE FOLDER [OPTION] PACKAGE...
# OPTION is --no-dependencies, or --without=NAME,NAME to leave out only those. A package named as
# NAME/backports comes from the release's backports. FOLDER then holds these packages and nothing
# else, and FOLDER/.versions lists them. The same request again does nothing.
unpack_packages() {
  local release=$1 architecture=$2 folder
  folder=$(realpath -m -- "$3")
  shift 3
  local request="$release $architecture $*"
  [[ -f $folder/.request && $(<"$folder/.request") == "$request" ]] && return
  if [[ -e $folder && ! -f $folder/.request && -n $(ls -A "$folder") ]]; then
    echo "$folder is neither empty nor a folder of unpacked packages" >&2
    return 2
  fi
  echo "Unpacking from Debian $release for $architecture: $*" >&2

  # The packages that are there stay until all the new ones have arrived.
  local downloads status=0
  downloads=$(mktemp -d) || return
  download_packages "$release" "$architecture" "$downloads" "$@" >&2 &&
    extract_packages "$folder" "$downloads"/archives/*.deb &&
    echo "$request" >"$folder/.request" || status=$?
  rm -rf "$downloads"
  return "$status"
}

# Usage: download_packages RELEASE ARCHITECTURE STATE [OPTION] PACKAGE...
# Fills STATE/archives, by an apt that keeps this machine's network settings and nothing else.
download_packages() {
  local release=$1 architecture=$2 state=$3 mirror suite name
  shift 3
  local fetch=(install -y --download-only --no-install-recommends) left_out=()
  case $1 in
    --no-dependencies) fetch=(download) && shift ;;
    --without=*) IFS=, read -ra left_out <<<"${1#*=}" && shift ;;
  esac
  local packages=("${@/%\/backports//$release-backports}") suites=("$release")
  [[ ${packages[*]} == */"$release"-backports* ]] && suites+=("$release-backports")

  if [[ ! -f $debian_keyring ]]; then
    echo "Debian's signatures cannot be checked without the package debian-archive-keyring" >&2
    return 2
  fi
  mirror=$(debian_mirror) || return
  mkdir -p "$state"/{lists/partial,archives/partial,none}
  : >"$state/status"
  for suite in "${suites[@]}"; do
    echo "deb [signed-by=$debian_keyring] $mirror $suite main"
  done >"$state/sources.list"
  cat >"$state/apt.conf" <<END
#clear APT::Architectures;
#clear APT::Default-Release;
#clear APT::Update;
APT { Architecture "$architecture"; Architectures { "$architecture"; }; Sandbox::User "$(id -un)"; };
Dir { State "$state"; State::status "$state/status"; Cache "$state"; Cache::archives "archives"; };
Dir::Etc { SourceList "$state/sources.list"; SourceParts "$state/none"; };
Dir::Etc { Preferences "$state/none/preferences"; PreferencesParts "$state/none"; };
Acquire { Languages "none"; IndexTargets::deb::DEP-11::DefaultEnabled "false"; };
Debug::NoLocking "true";
END
  local apt=(apt-get -qq -c "$state/apt.conf")
  "${apt[@]}" update --error-on=any || return
  (cd "$state/archives" && "${apt[@]}" "${fetch[@]}" "${packages[@]}") || return
  for name in "${left_out[@]}"; do rm -f "$state/archives/$name"_*.deb; done
}

# Usage: extract_packages FOLDER DEB...
extract_packages() {
  local folder=$1 deb link target
  shift
  rm -rf "$folder" && mkdir -p "$folder" || return
  : >"$folder/.request"
  for deb in "$@"; do
    # With today's date, so that a build sees that its headers have changed.
    dpkg-deb --fsys-tarfile "$deb" | tar --extract --touch --no-same-owner -C "$folder" || return
    dpkg-deb --show "$deb" >>"$folder/.versions"
  done
  # An absolute link would lead out of the folder, to this machine's own file.
  while IFS= read -r -d '' link; do
    target=$folder$(readlink "$link")
    ln -sfn "$(realpath -ms --relative-to "${link%/*}" "$target")" "$link"
  done < <(find "$folder" -type l -lname '/*' -print0)
  # Since Debian 13 the loader is in usr/lib, while programs still ask for it in lib.
  [[ -e $folder/lib || ! -d $folder/usr/lib ]] || ln -s usr/lib "$folder/lib"
}
