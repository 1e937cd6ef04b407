<?xml version="1.0" encoding="UTF-8"?>
<c:catalogue xmlns:c="urn:example"><item id="1">Tea &amp; cake</item><!-- more --><![CDATA[<x>]]></c:catalogue>
