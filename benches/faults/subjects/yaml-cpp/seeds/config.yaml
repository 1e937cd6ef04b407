# A service
name: web
ports:
  - 80
  - host: 8080
    open: yes
limits: {cpu: 1.5, tags: [a, b, {c: ~}], off}
empty:
