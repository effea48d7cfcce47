"""A smart-display screen, composed from the public-domain and CC0 photographs that scikit-image ships."""

from importlib.resources import files

from PIL import Image, ImageDraw, ImageFont, ImageOps

TILES = {
    "astronaut.png": "Life of an Astronaut",
    "chelsea.png": "Caring for Your Cat",
    "coffee.png": "Espresso at Home",
    "rocket.jpg": "Rocket Launch Live",
    "hubble_deep_field.jpg": "Distant Galaxies",
    "brick.png": "Bricklaying Basics",
}
PHRASES = [
    "play the rocket launch",
    "could you open the espresso one",
    "the one under the cat",
    "the last one in the bottom row",
    "top left",
    "the lawn mower",
]


def sample_photograph(name: str) -> Image.Image:
    with (files("skimage") / "data" / name).open("rb") as file:
        return Image.open(file).convert("RGB")


def demo_screen() -> tuple[Image.Image, list[list[int]], list[str]]:
    """The screen, its tiles' xyxy boxes and their titles."""
    screen = Image.new("RGB", (1024, 600), "#14181f")
    draw, boxes = ImageDraw.Draw(screen), []
    draw.text((32, 18), "Videos for you", "white", ImageFont.load_default(28))
    for index, (name, title) in enumerate(TILES.items()):
        left, top = 32 + 328 * (index % 3), 72 + 260 * (index // 3)
        boxes.append([left, top, left + 304, top + 240])
        draw.rectangle(boxes[-1], "#262d3a")
        screen.paste(ImageOps.fit(sample_photograph(name), (305, 198), centering=(0.5, 0.2)), (left, top))
        draw.text((left + 10, top + 207), title, "white", ImageFont.load_default(20))
    return screen, boxes, list(TILES.values())
