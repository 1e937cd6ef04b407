<?xml version="1.0" encoding="UTF-8"?>
<results version="2">
    <cppcheck version="2.10"/>
    <errors>
        <error id="null" severity="warning" msg="&apos;bytes&apos; is null">
            <location file="src/my café.c" line="17"/>
            <location file="src/my café.c" line="16"/>
        </error>
        <error id="freed" severity="error" msg="Freed memory is read">
            <location file="src/record.c" line="25"/>
        </error>
        <error id="syntaxError" severity="error" msg="Cannot parse this">
            <location file="src/other.c" line="3"/>
        </error>
        <error id="missingInclude" severity="information" msg="A header is missing">
            <location file="src/other.c" line="1"/>
        </error>
    </errors>
</results>
