var d = new Date(Date.UTC(2024, 1, 29, 13, 5, 9, 250));
d.setUTCMonth(10, 3); d.setUTCHours(4);
print(d.toISOString(), d.toUTCString(), d.getUTCDay(), d.getUTCDate(), d.toJSON());
print(Date.parse("2021-07-04T10:20:30.400+02:00"), new Date(99, 5).getFullYear());
