data: !!binary |
  SGVsbG8sIHdv
  cmxkIQ==
short: !!binary YWI=
