"""Fit the text of the course's pages to the chapters that it has, and to its title.

The files in the folder are never changed. The site and the download both take their text from here.
"""
