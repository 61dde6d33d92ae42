"""A live web page and JSON API over the public topics.

A *source* (a broker, a result folder or the demo's engine) hands messages to the *mirror*, which
keeps the topics' latest values in memory. The server answers *queries* from the mirror. All of
this runs on one event loop.
"""
