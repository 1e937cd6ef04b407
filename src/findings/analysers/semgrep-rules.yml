# Shapes of C and C++ that often go with the memory errors that AddressSanitizer reports.
rules:
  - id: unbounded-string-copy
    message: Nothing limits how much of this string is written
    languages: [c, cpp]
    severity: WARNING
    patterns:
      - pattern-either:
          - pattern: strcpy(...)
          - pattern: stpcpy(...)
          - pattern: strcat(...)
          - pattern: wcscpy(...)
          - pattern: wcscat(...)
          - pattern: sprintf(...)
          - pattern: vsprintf(...)
          - pattern: gets(...)
      - pattern-not: $COPY($TO, "...")

  - id: computed-copy-length
    message: The length of this copy is computed, and may wrap or exceed a buffer
    languages: [c, cpp]
    severity: WARNING
    patterns:
      - pattern-either:
          - pattern: $COPY($TO, $FROM, <... $A + $B ...>)
          - pattern: $COPY($TO, $FROM, <... $A - $B ...>)
          - pattern: $COPY($TO, $FROM, <... $A * $B ...>)
      - metavariable-regex:
          metavariable: $COPY
          regex: ^(std::)?(memcpy|memmove|memset|strncpy|strncat)$

  - id: copy-to-offset
    message: This copy starts inside a buffer, so less than the buffer's size is left
    languages: [c, cpp]
    severity: WARNING
    patterns:
      - pattern-either:
          - pattern: $COPY($BASE + $OFFSET, $FROM, $LENGTH)
          - pattern: $COPY(&$BASE[$OFFSET], $FROM, $LENGTH)
      - metavariable-regex:
          metavariable: $COPY
          regex: ^(std::)?(memcpy|memmove|memset|strncpy)$

  - id: multiplied-allocation-size
    message: If this product wraps, the buffer is too small
    languages: [c, cpp]
    severity: WARNING
    patterns:
      - pattern: $ALLOCATE(..., <... $A * $B ...>)
      - metavariable-regex:
          metavariable: $ALLOCATE
          regex: (?i)^[\w:]*(malloc|realloc|alloca)$

  - id: no-room-for-terminator
    message: This buffer has no room for the string's terminator
    languages: [c, cpp]
    severity: WARNING
    pattern: malloc(strlen($TEXT))

  - id: index-reaches-bound
    message: The index may equal the loop's bound
    languages: [c, cpp]
    severity: WARNING
    patterns:
      - pattern-inside: for (...; $INDEX <= $BOUND; ...) { ... }
      - pattern: $ARRAY[$INDEX]

  - id: freed-pointer-used
    message: This pointer was freed above, and not set since
    languages: [c, cpp]
    severity: WARNING
    patterns:
      - pattern-inside: |
          free($POINTER);
          ...
      - pattern-not-inside: |
          free($POINTER);
          ...
          $POINTER = $OTHER;
          ...
      - pattern-either:
          - pattern: "*$POINTER"
          - pattern: $POINTER->$FIELD
          - pattern: $POINTER[$INDEX]

  - id: unbounded-scan
    message: A %s without a width reads a word of any length
    languages: [c, cpp]
    severity: WARNING
    patterns:
      - pattern-either:
          - pattern: scanf("$FORMAT", ...)
          - pattern: sscanf($FROM, "$FORMAT", ...)
          - pattern: fscanf($FROM, "$FORMAT", ...)
      - metavariable-regex:
          metavariable: $FORMAT
          regex: .*%[s\[]
