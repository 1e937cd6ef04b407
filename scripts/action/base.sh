# shellcheck shell=bash
# The revision that a change is compared with.

# fetch_history REVISION: a full checkout stays full. A shallow one lacks the merge base, and other
# people's commits would then count as the change.
fetch_history() {
  local revision=$1 deeper=()
  [[ $(git rev-parse --is-shallow-repository 2>/dev/null) != true ]] || deeper=(--unshallow)
  if ((${#deeper[@]} > 0)) || ! commit_of "$revision" >/dev/null; then
    git fetch --quiet --no-tags "${deeper[@]}" origin -- "+refs/heads/$revision:refs/remotes/origin/$revision" 2>/dev/null ||
      git fetch --quiet --no-tags "${deeper[@]}" origin -- "$revision" 2>/dev/null || true
  fi
  if [[ $(git rev-parse --is-shallow-repository 2>/dev/null) == true ]]; then
    git fetch --quiet --no-tags --unshallow origin -- "$(git rev-parse HEAD)" || true
  fi
}

commit_of() {
  git rev-parse --quiet --verify --end-of-options "$1^{commit}" ||
    git rev-parse --quiet --verify --end-of-options "origin/$1^{commit}"
}

# build_base FOLDER REVISION: in a copy of the checkout from before its build.
build_base() (
  cd "$1" &&
    git checkout --quiet --force --detach "$(git merge-base "$(commit_of "$2")" HEAD)" &&
    git submodule --quiet update --recursive &&
    build
)
