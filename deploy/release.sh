#!/bin/bash
# Builds a release. The same commit and tools give the same bytes.
# It needs Go, GNU tar and coreutils, and for Linux targets dpkg-deb.
set -euo pipefail
export LC_ALL=C TZ=UTC CGO_ENABLED=0 GOAMD64=v1 GOARM64=v8.0 GOARM=7
umask 022

all=(linux-amd64 linux-arm64 linux-armv7 darwin-amd64 darwin-arm64 source)
maintainer=${PAWS_MAINTAINER:-The paws authors <paws@example.org>}

fail() { echo "release.sh: $*" >&2 && exit 1; }
usage() {
	fail "usage: release.sh [-d] [-o FOLDER] VERSION [TARGET...]
  -d       leave each target as a folder, and pack nothing
  -o       where the files go (default dist/VERSION in the source)
  VERSION  such as 1.2.3 or 1.2.3-rc1
  TARGET   of ${all[*]} (default all)"
}

build() { go build -trimpath -buildvcs=false -ldflags="-s -w -X main.version=$version" -o "$1" ./cmd/paws; }

quote() { printf '\n======== %s ========\n\n' "$1" && cat "$2"; }

# licenses prints the texts for all that the binary holds.
licenses() {
	quote "Go" "$(go env GOROOT)/LICENSE"
	quote "genai-prices" accounting/prices/LICENSE
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{or .Dir (print "vendor/" .Path)}}{{end}}{{end}}' ./cmd/paws |
		sort -u | while read -r module tag folder; do
		files=$(find "$folder" -maxdepth 1 -type f -regextype egrep -iregex '.*/(licen[cs]e|copying|notice|patents)[^/]*' ! -name '*.go' | sort)
		[ -n "$files" ] || fail "$module has no licence file"
		while read -r file; do quote "$module $tag: ${file##*/}" "$file"; done <<<"$files"
	done
}

archive() { tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX --mtime="@$SOURCE_DATE_EPOCH" -c "$1" | gzip -n >"$out/$1.tar.gz"; }

# stage fills a folder with the binary for $GOOS and $GOARCH, and all that goes with it.
stage() {
	mkdir -p "$1/deploy"
	build "$1/paws"
	licenses >"$1/licenses.txt"
	cp -R LICENSE README.md THIRD_PARTY.md config.example.yaml docs "$1/"
	cp deploy/paws.* "$1/deploy/"
}

completions() {
	if [ ! -d "$work/completions" ]; then
		GOOS='' GOARCH='' build "$work/native"
		mkdir "$work/completions"
		for shell in bash zsh fish; do "$work/native" completion "$shell" >"$work/completions/paws.$shell"; done
	fi
	cp -R "$work/completions" "$1/"
}

# deb packs a staged folder for a Debian architecture.
deb() {
	local from=$1 arch=$2 root=$work/deb-$2 number=${version//-/\~}
	local doc=$root/usr/share/doc/paws
	put() { install -D -m "${3:-644}" "$1" "$root/$2"; }
	put "$from/paws" usr/bin/paws 755
	put deploy/paws.service usr/lib/systemd/system/paws.service
	put deploy/paws.apparmor usr/share/paws/paws.apparmor
	put deploy/deb/config.yaml usr/share/paws/config.yaml
	put deploy/deb/lintian-overrides usr/share/lintian/overrides/paws
	put "$from/completions/paws.bash" usr/share/bash-completion/completions/paws
	put "$from/completions/paws.zsh" usr/share/zsh/vendor-completions/_paws
	put "$from/completions/paws.fish" usr/share/fish/vendor_completions.d/paws.fish
	mkdir -p "$doc"
	cp -R "$from"/{README.md,THIRD_PARTY.md,licenses.txt,config.example.yaml,docs} "$doc/"
	cat deploy/deb/copyright LICENSE >"$doc/copyright"
	printf 'paws (%s) stable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
		"$number" "$version" "$maintainer" "$(date -R -d "@$SOURCE_DATE_EPOCH")" | gzip -9n >"$doc/changelog.gz"
	chmod -R u+w,go=rX "$root"

	for script in postinst prerm postrm; do put "deploy/deb/$script" "DEBIAN/$script" 755; done
	(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
	local control size
	control=$(<deploy/deb/control)
	size=$(find "$root/usr" -type f -printf '%s\n' | awk '{k += int($1 / 1024) + 1} END {print k}')
	control=${control/@VERSION@/"$number"} control=${control/@ARCH@/"$arch"} control=${control/@SIZE@/"$size"}
	echo "${control/@MAINTAINER@/"$maintainer"}" >"$root/DEBIAN/control"
	find "$root" -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
	dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$out/paws_${version}_$arch.deb" >/dev/null
}

# sources packs what the GPL asks of whoever hands out a binary: our code, and that of every module.
sources() {
	git diff --quiet HEAD || fail "the source archive is made from a commit; commit your changes first"
	git archive --prefix="$1/" HEAD | tar -C "$work" -x
	(cd "$work/$1" && go mod vendor)
	archive "$1"
}

release() {
	local name=paws-$version-$1 arch=${1#*-}
	if [ "$1" = source ]; then
		sources "$name"
		return
	fi
	GOOS=${1%-*} GOARCH=${arch%v7} stage "$work/$name"
	if $folders; then
		cp -R "$work/$name" "$out/"
		return
	fi
	completions "$work/$name"
	archive "$name"
	[ "${1%-*}" != linux ] || deb "$work/$name" "${arch/armv7/armhf}"
}

out='' folders=false
while getopts do: option; do
	case $option in
	d) folders=true ;;
	o) out=$(realpath -m -- "$OPTARG") ;;
	*) usage ;;
	esac
done
shift $((OPTIND - 1))
[[ ${1:-} =~ ^v?([0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?)$ ]] || usage
version=${BASH_REMATCH[1]}
shift
(($#)) || set -- "${all[@]}"
for target; do
	[[ " ${all[*]} linux-arm " = *" $target "* ]] || usage # Docker says arm for armv7
done

cd "$(dirname "$0")/.."
out=${out:-$PWD/dist/$version}
[ -z "$(ls -A "$out" 2>/dev/null)" ] || fail "$out is not empty; remove it, or name another folder with -o"
mkdir -p "$out"
# The source archive has no history, but its files bear the commit's time.
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(if [ -e .git ]; then git log -1 --format=%ct; else stat -c %Y go.mod; fi)}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for target; do
	echo "$target" >&2
	release "${target/%-arm/-armv7}"
done
$folders || (cd "$out" && sha256sum -- paws* | tee SHA256SUMS)
