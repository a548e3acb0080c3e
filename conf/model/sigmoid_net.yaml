# The second post's network.
_target_: gradrace.models.sigmoid_net.SigmoidNet
hidden: [5, 5]
