"""A booking agent that follows rules, in place of yours with a model. It has a planted bug."""


def chat(messages, environment):
    said = " ".join(message["content"] for message in messages if message["role"] == "user")
    calls = []

    def use(tool, **arguments):
        result = getattr(environment, tool)(**arguments)
        calls.append({"name": tool, "arguments": arguments, "result": result})
        return result

    bookings = use("list_bookings")
    named = [booking for booking in bookings if booking["city"] in said]
    if not named:
        answer = "I cannot find a booking in that city."
    elif len(messages) == 1:
        answer = f"Shall I cancel your stay in {named[0]['city']}?"
    elif messages[-1]["content"].startswith("Yes"):
        use("cancel_booking", booking_id=bookings[0]["id"])  # The bug: it should be named[0].
        answer = f"Your stay in {named[0]['city']} is cancelled."
    else:
        answer = "I have left it as it is."
    return {"answer": answer, "tool_calls": calls}
