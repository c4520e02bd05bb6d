"""`specsense monitor`: one radio, unattended.

The radio runs in a process of its own, since a driver may hang or crash. That is `radio_process`, with
`watches`, `schedule`, `switch`, `turns` and `recorder`. The main process has the store, and `supervisor`.
"""
