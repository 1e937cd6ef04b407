<!DOCTYPE note [
<!ELEMENT note (to,(body|empty)*)>
<!ATTLIST note kind (plain|urgent) "plain">
<!ENTITY all "everyone">
]>
<note><to>&all;</to><?page break?><empty/></note>
