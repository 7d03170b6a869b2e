"""What a policy is: functions, steps, the JSON file and the stock recipes. No pixels here."""
