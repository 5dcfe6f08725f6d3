"""A branching dialogue, from text alone. Type a number to choose, even while the guard is still talking.

kinesic serve                             # and open the address that it prints
python examples/dialogue_tree.py [ws://127.0.0.1:7447]
"""

import sys

import kinesic

TREE = {  # The line, its style, and where each of the player's answers leads.
    "halt": ("[stop] Halt! Who goes there?", "confident", {"A friend.": "friend", "Who's asking?": "rude"}),
    "friend": ("A friend? [shrug] Prove it.", "neutral", {"Here is my pass.": "pass", "I won't.": "rude"}),
    "rude": ("[you] You, out of my sight!", "angry", {}),
    "pass": ("[bow] Welcome.", "formal", {}),
}

with kinesic.connect(*sys.argv[1:]) as client:
    guard = client.character("guard", frames=False)  # The game or the viewer plays the frames.
    node = "halt"
    while True:
        text, style, answers = TREE[node]
        guard.direct(style=style)
        line = guard.say(text, replace=True)  # This cuts off whatever he was saying.
        print(f"Guard: {text}")
        if not answers:
            break
        menu = {str(number): answer for number, answer in enumerate(answers, 1)}
        while (choice := input("".join(f"  {n}. {answer}\n" for n, answer in menu.items())).strip()) not in menu:
            print("Type one of the numbers.")
        node = answers[menu[choice]]
    line.wait()
