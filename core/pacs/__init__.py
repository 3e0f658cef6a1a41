"""Talking to a PACS over DICOMweb, and the objects that are sent to one."""
