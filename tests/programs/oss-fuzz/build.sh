#!/bin/bash -eu
# Written as OSS-Fuzz projects write theirs, unquoted flags included.
# shellcheck disable=SC2086
[[ $SANITIZER =~ address|undefined && $FUZZING_ENGINE == afl && $CCC == "$CXX" && -n $ARCHITECTURE ]]
[[ $CFLAGS == *"$SANITIZER_FLAGS"* && -n $FUZZING_LANGUAGE && -f $LIB_FUZZING_ENGINE ]]
[[ -f $LIB_FUZZING_ENGINE_DEPRECATED && $CXXFLAGS == *"$CXXFLAGS_EXTRA"* ]]

echo 'old() { return undeclared(); }' |
  $CC $CFLAGS $COVERAGE_FLAGS $FUZZER_LDFLAGS -Werror=unknown-warning-option -x c -c - -o "$WORK/old.o"

$CC $CFLAGS -DDRIVER -c "$SRC/keyword.c" -o "$WORK/keyword.o"
$CXX $CXXFLAGS "$WORK/keyword.o" "$LIB_FUZZING_ENGINE" -o "$OUT/keyword_fuzzer"
$CXX $CXXFLAGS "$SRC"/cxx/*.cpp -lFuzzingEngine -o "$OUT/shape_fuzzer"
$CC $CFLAGS "$SRC/siblings.c" -o "$OUT/helper"

cd "$WORK"
printf 'a valid seed' >seed
zip -q "$OUT/corpus.zip" seed
ln -s corpus.zip "$OUT/keyword_fuzzer_seed_corpus.zip"
echo '"useless"' >"$OUT/keyword_fuzzer.dict"
echo '"!OSESAME"' >"$OUT/words.dict"
printf '[libfuzzer]\ndict = words.dict\nmax_len = 20\ntimeout = 2\n' >"$OUT/keyword_fuzzer.options"
