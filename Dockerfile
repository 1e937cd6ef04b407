# An image with Bayzzer, AFL++ and clang: docker build --build-arg LLVM=22 -t bayzzer .
FROM rust:1-bookworm
ARG LLVM=19
COPY . /usr/src/bayzzer
RUN /usr/src/bayzzer/scripts/install.sh --prefix /usr/local --afl bundled --llvm "$LLVM" --svf no \
    && rm -rf /usr/src/bayzzer /root/.cache /var/lib/apt/lists/*
# A container cannot change these settings of its host.
ENV AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1 AFL_TRY_AFFINITY=1
WORKDIR /src
CMD ["bash"]
