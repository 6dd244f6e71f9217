// The browser side of saving.py. It reads an element, as it is laid out, into a list of paths and
// texts, and writes those as SVG or paints them as PNG. It makes no request.
(() => {
  if (window.wbPicture) return;
  const MARGIN = 10;
  const LONGEST_CANVAS = 16000;
  const SIDES = ["Top", "Right", "Bottom", "Left"];
  const CORNERS = ["TopLeft", "TopRight", "BottomRight", "BottomLeft"];
  const SVG_STYLES = `fill fill-opacity stroke stroke-width stroke-opacity stroke-dasharray opacity
    font-family font-size font-weight text-anchor visibility`.split(/\s+/);
  const BOX_STYLES = `display position inset z-index box-sizing width height margin padding translate transform
    grid-area align-self vertical-align border-width border-style border-color border-radius background color
    opacity visibility font-family font-size font-style font-weight line-height letter-spacing text-align
    white-space direction`.split(/\s+/);
  const NOT_IN_XML = /[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;
  // Arabic letters that join the next one, and those that join the one before.
  const JOINS_NEXT = /(?![\u0621-\u0625\u0627\u0629\u062f-\u0632\u0648\u0671-\u0677\u0688-\u0699\u06c0\u06c3-\u06cb\u06cd\u06cf\u06d2\u06d3\u06d5\u06ee\u06ef])(?=\p{L})[\p{sc=Arabic}\u0640]\p{M}*$/u;
  const JOINS_PREVIOUS = /^(?!\u0621)(?=\p{L})[\p{sc=Arabic}\u0640]/u;
  const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const colours = new Map();
  const clusters = new Intl.Segmenter();

  const round = (number) => Math.round(number * 100) / 100;
  const grown = (box, by) => new DOMRect(box.x - by, box.y - by, box.width + 2 * by, box.height + 2 * by);
  const between = (left, top, right, bottom) => new DOMRect(left, top, Math.max(right - left, 0), Math.max(bottom - top, 0));
  const meet = (a, b, low, high) => between(low(a.x, b.x), low(a.y, b.y), high(a.right, b.right), high(a.bottom, b.bottom));
  const union = (a, b) => meet(a, b, Math.min, Math.max);
  const overlap = (a, b) => (b ? meet(a, b, Math.max, Math.min) : a);
  const parentOf = (node) => node.parentElement ?? node.getRootNode().host;

  // Any CSS colour as #rrggbb and an opacity, which is all that other programs read.
  function colour(css) {
    if (!colours.has(css)) {
      pen.clearRect(0, 0, 1, 1);
      pen.fillStyle = css;
      pen.fillRect(0, 0, 1, 1);
      const [red, green, blue, alpha] = pen.getImageData(0, 0, 1, 1).data;
      const hex = ((red << 16) | (green << 8) | blue).toString(16).padStart(6, "0");
      colours.set(css, { hex: `#${hex}`, alpha: alpha / 255 });
    }
    return colours.get(css);
  }

  // The items of a CSS list, not counting separators inside brackets.
  function items(css, separator = ",") {
    const found = [""];
    let depth = 0;
    for (const char of css) {
      depth += (char === "(") - (char === ")");
      if (char === separator && !depth) found.push("");
      else found[found.length - 1] += char;
    }
    return found.map((each) => each.trim());
  }

  // A computed length, such as calc(100% - 2px), in pixels.
  function pixels(css, whole) {
    const terms = [...css.matchAll(/(-?) ?([\d.]+)(px|%)/g)];
    return terms.reduce((sum, [, sign, size, unit]) => sum + (sign + size) * (unit === "%" ? whole / 100 : 1), 0);
  }

  function outline(box, radii = [0, 0, 0, 0]) {
    const [x, y, right, bottom] = [box.x, box.y, box.right, box.bottom].map(round);
    const [a, b, c, d] = radii.map((radius) => round(Math.min(radius, box.width / 2, box.height / 2)));
    const arc = (radius, dx, dy) => (radius ? `a${radius} ${radius} 0 0 1 ${dx * radius} ${dy * radius}` : "");
    return `M${round(x + a)} ${y}H${round(right - b)}${arc(b, 1, 1)}V${round(bottom - c)}${arc(c, -1, 1)}`
      + `H${round(x + d)}${arc(d, -1, -1)}V${round(y + a)}${arc(a, 1, -1)}Z`;
  }

  const through = (points) => `M${points.map((point) => point.map(round).join(" ")).join("L")}`;
  const cornersOf = (box) => [[box.x, box.y], [box.right, box.y], [box.right, box.bottom], [box.x, box.bottom]];

  // The part of a polygon where `height` is not negative.
  function cut(points, height) {
    return points.flatMap((from, at) => {
      const to = points[(at + 1) % points.length];
      const [a, b] = [height(from), height(to)];
      const crossing = from.map((own, axis) => own + ((to[axis] - own) * a) / (a - b));
      return [...(a >= 0 ? [from] : []), ...(a * b < 0 ? [crossing] : [])];
    });
  }

  // Our gradients are bars, stripes and dots, so each becomes flat shapes.
  function* gradient(image, tile, box) {
    const [, repeats, kind, inside] = image.match(/^(repeating-)?(linear|radial)-gradient\((.*)\)$/) ?? [];
    if (!kind) return;
    const parts = items(inside);
    const way = CSS.supports("color", items(parts[0], " ")[0]) ? "to bottom" : parts.shift();
    const degrees = { "to top": 0, "to right": 90, "to bottom": 180, "to left": 270 }[way] ?? parseFloat(way);
    const [dx, dy] = [Math.sin((degrees * Math.PI) / 180), -Math.cos((degrees * Math.PI) / 180)];
    const length = Math.abs(tile.width * dx) + Math.abs(tile.height * dy);
    const [x, y] = [tile.x + tile.width / 2, tile.y + tile.height / 2];
    let reached = 0;
    const stops = parts.map((part) => items(part, " ")).flatMap(([ink, ...places]) =>
      (places.length ? places : ["0px"]).map((place) => [ink, (reached = Math.max(reached, pixels(place, length)))]));
    if (kind === "radial") {
      if (x < box.right && y < box.bottom) yield [stops[0][0], `M${round(x)} ${round(y)}h.01`, stops[0][1] + reached];
      return;
    }
    if (!repeats) stops.push([stops.at(-1)[0], length]);
    const along = ([px, py]) => (px - x) * dx + (py - y) * dy + length / 2;
    const corners = cornersOf(overlap(tile, box));
    for (let start = 0; start < length; start += (repeats && reached) || length) {
      for (const [at, [ink, end]] of stops.entries()) {
        const [low, high] = [start + (stops[at - 1]?.[1] ?? 0), start + end];
        const band = cut(cut(corners, (point) => along(point) - low), (point) => high - along(point));
        if (high > low && band.length > 2) yield [ink, `${through(band)}Z`];
      }
    }
  }

  function background(style, box, add) {
    const layer = (name, at) => items(style[name]).at(at % items(style[name]).length);
    for (const [at, image] of [...items(style.backgroundImage).entries()].reverse()) {
      if (image === "none") continue;
      const sizes = items(layer("backgroundSize", at), " ");
      const [width, height] = [box.width, box.height].map((whole, axis) => pixels(sizes[axis] ?? "", whole) || whole);
      const left = box.x + pixels(layer("backgroundPositionX", at), box.width - width);
      const top = box.y + pixels(layer("backgroundPositionY", at), box.height - height);
      const once = layer("backgroundRepeat", at) === "no-repeat";
      const paths = {};
      for (let x = left; x < box.right - 0.1; x += once ? Infinity : width) {
        for (let y = top; y < box.bottom - 0.1; y += once ? Infinity : height) {
          for (const [ink, d, dot] of gradient(image, new DOMRect(x, y, width, height), box)) {
            (paths[ink] ??= { d: "", stroke: dot, cap: dot && "round" }).d += d;
          }
        }
      }
      for (const [ink, path] of Object.entries(paths)) add(box, ink, path);
    }
  }

  function paintBox(style, box, add) {
    const look = (name) => [parseFloat(style[`${name}Width`]), style[`${name}Style`], style[`${name}Color`]];
    const radii = CORNERS.map((corner) => pixels(style[`border${corner}Radius`].split(" ")[0], box.width));
    const line = (d, [width, kind, ink]) => {
      const dashes = { dashed: [3 * width, 2 * width], dotted: [width, width] }[kind];
      if (width && kind !== "none") add(grown(box, width), ink, { d, stroke: width, dashes });
    };
    const frame = (by, look) => line(outline(grown(box, by), radii.map((own) => own && Math.max(own + by, 0))), look);
    const edge = (side, by, look) => {
      const across = side % 2 ? 0 : 1;
      const moved = cornersOf(grown(box, by))[side][across];
      line(through([side, (side + 1) % 4].map((at) => cornersOf(box)[at].with(across, moved))), look);
    };

    add(box, style.backgroundColor, { d: outline(box, radii) });
    background(style, box, add);
    // A sharp shadow is a line along an edge, or a frame.
    for (const shadow of items(style.boxShadow).reverse()) {
      const [ink, ...rest] = items(shadow, " ");
      const [dx, dy, blur, spread] = rest.map(parseFloat);
      if (blur !== 0) continue;
      const way = rest.includes("inset") ? -1 : 1;
      frame((way * spread) / 2, [spread, "solid", ink]);
      [-dy, dx, dy, -dx].forEach((reach, side) => edge(side, reach / 2, [Math.max(way * reach, 0), "solid", ink]));
    }
    if (style.borderStyle === "none" && style.outlineStyle === "none") return;
    const borders = SIDES.map((side) => look(`border${side}`));
    if (new Set(borders.map(String)).size === 1) frame(-borders[0][0] / 2, borders[0]);
    else borders.forEach((border, side) => edge(side, -border[0] / 2, border));
    frame(parseFloat(style.outlineOffset) + parseFloat(style.outlineWidth) / 2, look("outline"));
  }

  // The stretches of a text node that each lie on one line and run one way.
  function runsOf(node) {
    const range = new Range();
    const boxesOf = (start, end) => {
      range.setStart(node, start);
      range.setEnd(node, end);
      return [...range.getClientRects()];
    };
    const fragments = boxesOf(0, node.length);
    const runs = [];
    for (const { segment, index } of clusters.segment(node.data)) {
      const end = index + segment.length;
      const box = segment.trim() && boxesOf(index, end).find((each) => each.width);
      if (!box) continue;
      const middle = box.x + box.width / 2;
      const fragment = fragments.find((each) => Math.abs(each.y - box.y) < 1 && each.x <= middle && middle <= each.right);
      const last = runs.at(-1);
      if (last && last.fragment === fragment && !/\t/.test(node.data.slice(last.end, index))) {
        Object.assign(last, { end, box: union(last.box, box), leftward: box.x < last.first.x - 0.1 });
      } else {
        const leftward = fragments.length === 1 && boxesOf(index, index)[0]?.x > middle;
        runs.push({ start: index, end, box, first: box, fragment, leftward });
      }
    }
    return runs;
  }

  function paintText(node, style, add, { flow, struck }) {
    const font = `${style.fontStyle} ${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
    pen.font = font;
    const { fontBoundingBoxAscent: above, fontBoundingBoxDescent: below } = pen.measureText("x");
    const { fontStyle, fontWeight, fontFamily } = style;
    const [size, spacing] = [style.fontSize, style.letterSpacing].map((each) => parseFloat(each) || 0);
    for (const { start, end, box, leftward } of runsOf(node)) {
      let text = node.data.slice(start, end);
      if (/^(normal|nowrap)$/.test(style.whiteSpace)) text = text.replace(/[ \t\r\n]+/g, " ");
      const y = box.y + (box.height - above - below) / 2 + above;
      const mark = { text, y, leftward, font, fontStyle, fontWeight, fontFamily, size, spacing };
      // Where a token ends inside a word, joiners keep the letters in their joined shapes.
      if (!start && JOINS_NEXT.test(flow.last?.text ?? "") && JOINS_PREVIOUS.test(text)) {
        flow.last.text += "\u200d";
        mark.text = `\u200d${text}`;
      }
      add(box, style.color, mark);
      flow.last = end === node.length ? mark : null;
      if (struck) add(box, style.color, { d: through([[box.x, y - size * 0.3], [box.right, y - size * 0.3]]), stroke: 1 });
    }
    if (/\s$/.test(node.data)) flow.last = null;
  }

  // A browser does not say where ::before and ::after lie, so real elements stand in for them.
  // All go in at once, to be laid out once. The result is a function that takes them out again.
  function standIn(elements) {
    const wanted = elements.flatMap((element) => ["before", "after"].flatMap((which) => {
      const style = getComputedStyle(element, `::${which}`);
      if (/^(none|normal|"\u200b"|)$/.test(style.content)) return [];
      const real = document.createElement("wb-stand-in");
      real.style.cssText = BOX_STYLES.map((name) => `${name}: ${style.getPropertyValue(name)} !important`).join(";");
      const parts = [...style.content.split(/ \/ (?=")/)[0].matchAll(/"((?:\\.|[^"])*)"|attr\((.*?)\)|counter/g)];
      real.textContent = parts.map(([, quoted, attribute]) =>
        quoted?.replace(/\\([\da-f]+) ?|\\(.)/g, (_, hex, char) => char ?? String.fromCodePoint(parseInt(hex, 16)))
        ?? (attribute ? element.getAttribute(attribute) : [...element.parentNode.children].indexOf(element) + 1)).join("");
      return [[element, which, real]];
    }));
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("[data-before]::before, [data-after]::after, wb-stand-in::before, wb-stand-in::after { content: none !important; }");
    const roots = new Set(wanted.map(([element]) => element.getRootNode()));
    for (const root of roots) root.adoptedStyleSheets.push(sheet);
    for (const [element, which, real] of wanted) {
      element.toggleAttribute(`data-${which}`);
      element[which === "before" ? "prepend" : "append"](real);
    }
    return () => {
      for (const root of roots) root.adoptedStyleSheets.pop();
      for (const [element, which, real] of wanted) {
        element.toggleAttribute(`data-${which}`);
        real.remove();
      }
    };
  }

  function selfContained(svg, box) {
    const copy = svg.cloneNode(true);
    const copies = [copy, ...copy.querySelectorAll("*")];
    [svg, ...svg.querySelectorAll("*")].forEach((original, at) => {
      const style = getComputedStyle(original);
      copies[at].removeAttribute("style");
      for (const name of SVG_STYLES) copies[at].setAttribute(name, style.getPropertyValue(name));
    });
    for (const name of ["width", "height"]) copy.setAttribute(name, box[name]);
    return new XMLSerializer().serializeToString(copy).replace(NOT_IN_XML, "\ufffd");
  }

  function paint(element, marks, outer) {
    const style = getComputedStyle(element);
    if (element.matches("[data-unsaved], input") || !(style.display === "contents" || element.checkVisibility())) return;
    const inner = { ...outer, alpha: outer.alpha * style.opacity, isRoot: false };
    inner.struck ||= style.textDecorationLine.includes("line-through");
    if (style.position !== "static" && !outer.isRoot) inner.layer = Math.max(outer.layer, 1) + (Number(style.zIndex) || 0);
    // Letters do not join across a block or an isolate, but do across what floats above them.
    if (!/^(inline|contents)$/.test(style.display) || style.unicodeBidi !== "normal") inner.flow = {};
    if (inner.flow !== outer.flow && style.position !== "absolute") outer.flow.last = null;
    const add = (box, ink, mark) => {
      const { hex, alpha } = colour(ink);
      const seen = overlap(box, inner.clip);
      if (style.visibility !== "visible" || !(alpha * inner.alpha) || !seen.width || !seen.height) return;
      const clip = box.width + box.height - seen.width - seen.height > 0.5 && inner.clip;
      marks.push(Object.assign(mark, { box, seen, clip, hex, alpha: round(alpha * inner.alpha), layer: inner.layer }));
    };
    const whole = element.getBoundingClientRect();
    if (element instanceof SVGSVGElement) return add(whole, "black", { svg: selfContained(element, whole) });
    for (const box of element.getClientRects()) paintBox(style, box, add);
    // The picture itself is saved whole, however it is scrolled.
    if (style.overflow !== "visible" && style.display !== "inline" && !outer.isRoot) inner.clip = overlap(whole, outer.clip);
    const folded = element.matches("details:not([open])");
    for (const child of folded ? element.children : (element.shadowRoot ?? element).childNodes) {
      if (child instanceof Text) paintText(child, style, add, inner);
      else if (child instanceof Element) paint(child, marks, inner);
    }
  }

  function paperOf(element) {
    const behind = parentOf(element);
    // A page with no colour of its own is dark if its text is light.
    if (!behind) return colour(getComputedStyle(document.body).color).hex > "#a" ? "#121212" : "#ffffff";
    const { hex, alpha } = colour(getComputedStyle(behind).backgroundColor);
    return alpha === 1 ? hex : paperOf(behind);
  }

  const within = (element) => [element, ...[...(element.shadowRoot ?? element).children].flatMap(within)];

  function read(element) {
    // A box that scrolls only because of its max-height is unrolled while it is read.
    const rolled = within(element)
      .filter((each) => each.scrollHeight > each.clientHeight && getComputedStyle(each).overflowY === "auto")
      .map((each) => [each, each.style.maxHeight, each.scrollTop]);
    for (const [each] of rolled) each.style.maxHeight = "none";
    for (const each of element.getAnimations({ subtree: true })) {
      if (each.effect.getComputedTiming().endTime < Infinity) each.finish();
    }
    const marks = [];
    const standDown = standIn(within(element));
    paint(element, marks, { alpha: 1, layer: 0, flow: {}, isRoot: true });
    standDown();
    for (const [each, maxHeight, scrollTop] of rolled) {
      each.style.maxHeight = maxHeight;
      each.scrollTop = scrollTop;
    }
    const { x, y, width, height } = grown(marks.map((mark) => mark.seen).reduce(union, marks[0]?.seen ?? new DOMRect()), MARGIN);
    const page = new DOMRect(Math.floor(x), Math.floor(y), Math.ceil(width), Math.ceil(height));
    marks.sort((a, b) => a.layer - b.layer);
    return { page, marks: [{ d: outline(page), hex: paperOf(element), alpha: 1 }, ...marks] };
  }

  // Marks of direction work in programs that ignore the `direction` attribute.
  const directed = ({ text, leftward }) => (leftward ? `\u200f${text}\u200f` : text);
  const escaped = (text) => String(text).replace(NOT_IN_XML, "\ufffd").replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`);

  function tag(name, attributes, content = "") {
    const given = Object.entries(attributes).filter(([, value]) => value || value === 0);
    const written = given.map(([key, value]) => ` ${key}="${escaped(typeof value === "number" ? round(value) : value)}"`);
    return `<${name}${written.join("")}>${content}</${name}>`;
  }

  function svgOf({ page, marks }) {
    const shapes = marks.map((mark, at) => {
      const { box, d, hex, stroke } = mark;
      const ink = { fill: stroke ? "none" : hex, opacity: mark.alpha < 1 && mark.alpha };
      let shape;
      if (mark.svg) {
        shape = tag("g", { transform: `translate(${round(box.x)} ${round(box.y)})`, opacity: ink.opacity }, mark.svg);
      } else if (mark.text) {
        // The length holds the text in its place on a computer that lacks the page's font. Some
        // programs measure marks, joined letters and spacing wrongly, so those go without it.
        const textLength = !mark.spacing && !/[\p{M}\p{sc=Arabic}]/u.test(mark.text) && box.width;
        const place = { x: box.x + box.width / 2, y: mark.y, "text-anchor": "middle", textLength };
        const font = { "font-family": mark.fontFamily, "font-size": mark.size, "font-weight": mark.fontWeight };
        const rare = { "font-style": mark.fontStyle !== "normal" && mark.fontStyle, "letter-spacing": mark.spacing || null };
        shape = tag("text", { ...place, lengthAdjust: "spacingAndGlyphs", ...font, ...rare, ...ink }, escaped(directed(mark)));
      } else {
        const pen = { stroke: hex, "stroke-width": stroke, "stroke-dasharray": mark.dashes, "stroke-linecap": mark.cap };
        shape = tag("path", { d, ...ink, ...(stroke && pen) });
      }
      if (!mark.clip) return shape;
      const clip = tag("clipPath", { id: `clip${at}` }, tag("path", { d: outline(mark.clip) }));
      return clip + tag("g", { "clip-path": `url(#clip${at})` }, shape);
    });
    const { x, y, width, height } = page;
    const root = { xmlns: "http://www.w3.org/2000/svg", "xml:space": "preserve", width, height, viewBox: `0 0 ${width} ${height}` };
    return new Blob([tag("svg", root, tag("g", { transform: `translate(${-x} ${-y})` }, shapes.join("\n")))], { type: "image/svg+xml" });
  }

  // Painted from the marks, since an SVG loaded as an image cannot use the page's fonts.
  async function pngOf({ page, marks }) {
    const scale = Math.min(2, LONGEST_CANVAS / Math.max(page.width, page.height));
    const canvas = Object.assign(document.createElement("canvas"), { width: page.width * scale, height: page.height * scale });
    const context = canvas.getContext("2d");
    Object.assign(context, { textAlign: "center", direction: "ltr", textRendering: "geometricPrecision" });
    context.setTransform(scale, 0, 0, scale, -page.x * scale, -page.y * scale);
    for (const mark of marks) {
      const { box, hex } = mark;
      context.save();
      if (mark.clip) context.clip(new Path2D(outline(mark.clip)));
      Object.assign(context, { fillStyle: hex, strokeStyle: hex, globalAlpha: mark.alpha });
      if (mark.svg) {
        const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(mark.svg)}` });
        await image.decode();
        context.drawImage(image, box.x, box.y, box.width, box.height);
      } else if (mark.text) {
        Object.assign(context, { font: mark.font, letterSpacing: `${mark.spacing}px` });
        context.fillText(directed(mark), box.x + box.width / 2, mark.y, box.width + 1);
      } else if (mark.stroke) {
        Object.assign(context, { lineWidth: mark.stroke, lineCap: mark.cap ?? "butt" }).setLineDash(mark.dashes ?? []);
        context.stroke(new Path2D(mark.d));
      } else {
        context.fill(new Path2D(mark.d));
      }
      context.restore();
    }
    return new Promise((resolve) => canvas.toBlob(resolve));
  }

  window.wbPicture = async (element, format) => ({ svg: svgOf, png: pngOf })[format](read(element));

  function nearest(from, selector) {
    return from && (from.matches(selector) ? from : (from.shadowRoot ?? from).querySelector(selector) ?? nearest(parentOf(from), selector));
  }

  addEventListener("click", async (event) => {
    const [button] = event.composedPath();
    if (!button.matches?.(".wb-save > button")) return;
    const { name, of } = button.parentElement.dataset;
    const href = URL.createObjectURL(await wbPicture(nearest(button, of), button.value));
    Object.assign(document.createElement("a"), { href, download: `${name}.${button.value}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }, true);
})();
